// Floating point.
#include "kernel.h"

KERNEL(axpy) {
    float *y = OPAQUE(f32c), *x = OPAQUE(f32a), scale = f32b[0];
    EACH(i, n) y[i] += scale * x[i];
}

KERNEL(ordered_dot) {
    double sum = 0;
    EACH(i, n) sum += f64a[i] * f64b[i];
    f64c[0] = sum;
}

KERNEL(horner) { EACH(i, n) f32c[i] = ((0.1f * f32a[i] + 0.2f) * f32a[i] - 0.3f) * f32a[i] + 1; }

KERNEL(rectify) { EACH(i, n) f32c[i] = f32a[i] > 0 ? f32a[i] : 0; }

KERNEL(leaky_rectify) { EACH(i, n) f32c[i] = f32a[i] < 0 ? f32a[i] * 0.01f : f32a[i]; }

KERNEL(limit) { EACH(i, n) f64c[i] = fmin(fmax(f64a[i], -100), f64b[i]); }

KERNEL(signs) { EACH(i, n) f32c[i] = copysignf(f32b[i], f32a[i]) - fabsf(f32a[i]); }

KERNEL(round_doubles) { EACH(i, n) f64c[i] = round(f64a[i]) + ceil(f64a[i] / 3) - trunc(f64a[i] * 5); }

KERNEL(nearest_integers) { EACH(i, n) i32c[i] = lrintf(f32a[i]); }

KERNEL(floor_to_integers) { EACH(i, n) i32c[i] = (int)floorf(f32a[i]); }

KERNEL(unsigned_to_floats) { EACH(i, n) f32c[i] = u32a[i]; }

KERNEL(unsigned_to_doubles) { EACH(i, n) f64c[i] = u32a[i]; }

KERNEL(longs_to_doubles) { EACH(i, n) f64c[i] = i64a[i]; }

KERNEL(unsigned_longs_to_doubles) { EACH(i, n) f64c[i] = u64a[i]; }

KERNEL(unit_interval) { EACH(i, n) f64c[i] = (u64a[i] >> 11) * 0x1p-53; }

KERNEL(unsigned_longs_to_floats) { EACH(i, n) f32c[i] = u64a[i]; }

KERNEL(floats_to_unsigned) { EACH(i, n) u32c[i] = f32b[i] * 16e6f; }

KERNEL(doubles_to_unsigned) { EACH(i, n) u32c[i] = f64b[i] * 16e6; }

KERNEL(doubles_to_longs) { EACH(i, n) i64c[i] = f64a[i] * 1e9; }

KERNEL(doubles_to_unsigned_longs) { EACH(i, n) u64c[i] = f64b[i] * 7e16; }

KERNEL(doubles_to_bytes) { EACH(i, n) u8c[i] = f64b[i] - 1; }

KERNEL(integers_to_doubles) { EACH(i, n) f64c[i] = i32a[i] * 0.5 + i16a[i]; }

KERNEL(widen) { EACH(i, n) f64c[i] += f32a[i]; }

KERNEL(narrow) { EACH(i, n) f32c[i] = f64a[i] * f64b[i]; }

KERNEL(ramp) { EACH(i, n) f32c[i] = i * 0.25f; }

KERNEL(count_in_range) {
    int count = 0;
    EACH(i, n) count += f64a[i] > -50 && f64a[i] < f64b[i];
    result += count;
}

KERNEL(classify) { EACH(i, n) u8c[i] = f32a[i] > f32b[i]; }

KERNEL(position_of_largest) {
    int best = 0;
    EACH(i, n) if (f32a[i] > f32a[best]) best = i;
    result += best;
}

KERNEL(normalise_3d) {
    EACH(i, n) {
        const float *v = f32b + 3 * i;
        float scale = 1 / sqrtf(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
        EACH(j, 3) f32c[3 * i + j] = v[j] * scale;
    }
}

KERNEL(cross_product) {
    EACH(i, n) {
        const double *a = f64a + 3 * i, *b = f64b + 3 * i;
        EACH(j, 3) f64c[3 * i + j] = a[(j + 1) % 3] * b[(j + 2) % 3] - a[(j + 2) % 3] * b[(j + 1) % 3];
    }
}

KERNEL(transform_points) {
    EACH(i, n) {
        const float *v = f32a + 4 * i;
        EACH(j, 4) f32c[4 * i + j] = f32b[j] * v[0] + f32b[4 + j] * v[1] + f32b[8 + j] * v[2] + f32b[12 + j] * v[3];
    }
}

KERNEL(matrix_product) {
    int size = n / 128;
    EACH(i, size) EACH(k, size) EACH(j, size) f64c[i * size + j] += f64a[i * size + k] * f64b[k * size + j];
}

KERNEL(column_sums) {
    int size = n / 64;
    EACH(j, size) EACH(i, size) f32c[j] += f32a[i * size + j];
}

KERNEL(heat) {
    int size = n / 64;
    EACH(y, size - 2) EACH(x, size - 2) {
        const float *centre = f32a + (y + 1) * size + x + 1;
        f32c[y * size + x] = (centre[-1] + centre[1] + centre[-size] + centre[size]) * 0.25f;
    }
}

KERNEL(sparse_product) {
    EACH(row, n / 8) {
        double sum = 0;
        EACH(j, u8b[row] & 15) sum += f64a[8 * row + j] * f64b[u8a[8 * row + j]];
        f64c[row] = sum;
    }
}

KERNEL(mandelbrot) {
    EACH(i, n / 16) {
        double x = 0, y = 0, re = f64a[i] / 800, im = f64b[i] / 256;
        int steps = 0;
        for (; steps < 50 && x * x + y * y < 4; steps++) {
            double next = x * x - y * y + re;
            y = 2 * x * y + im, x = next;
        }
        result += steps;
    }
}

KERNEL(compensated_sum) {
    float sum = 0, lost = 0;
    EACH(i, n) {
        float term = f32a[i] - lost, next = sum + term;
        lost = next - sum - term, sum = next;
    }
    f32c[0] = sum;
}

KERNEL(extended_moments) {
    long double sum = 0, squares = 0;
    EACH(i, n) sum += f64a[i], squares += (long double)f64a[i] * f64a[i];
    f64c[0] = squares - sum * sum / n;
}

KERNEL(extended_horner) {
    EACH(i, n) {
        long double x = f32a[i];
        f64c[i] = ((x * 0.25L + i32a[i]) * x - 3) / f64b[i];
    }
}
