// Images and video.
#include "kernel.h"

KERNEL(block_differences) {
    const uint8_t *a = OPAQUE(u8a), *b = OPAQUE(u8b);
    int stride = OPAQUE(16), sum = 0;
    EACH(row, n / 16) EACH(x, 16) sum += abs(a[row * stride + x] - b[row * stride + x]);
    result += sum;
}

KERNEL(total_difference) {
    uint32_t sum = 0;
    EACH(i, n) sum += u8a[i] > u8b[i] ? u8a[i] - u8b[i] : u8b[i] - u8a[i];
    result += sum;
}

KERNEL(word_differences) {
    int sum = 0;
    EACH(i, n) sum += abs(i16a[i] - i16b[i]);
    result += sum;
}

KERNEL(squared_error) {
    int sum = 0;
    EACH(i, n) sum += (u8a[i] - u8b[i]) * (u8a[i] - u8b[i]);
    result += sum;
}

KERNEL(difference_image) { EACH(i, n) u8c[i] = abs(u8a[i] - u8b[i]); }

KERNEL(brightness) {
    uint32_t sum = 0;
    EACH(i, n) sum += u8a[i];
    result += sum;
}

KERNEL(wide_brightness) { EACH(i, n) result += u8a[i]; }

KERNEL(brighten) { EACH(i, n) u8c[i] = MIN(u8a[i] + u8b[i], 255); }

KERNEL(darken) { EACH(i, n) u8c[i] = MAX(u8a[i] - u8b[i], 0); }

KERNEL(threshold) { EACH(i, n) u8c[i] = u8a[i] > 100 ? 255 : 0; }

KERNEL(floor_average) { EACH(i, n) u8c[i] = (u8a[i] + u8b[i]) / 2; }

KERNEL(word_average) { EACH(i, n) u16c[i] = (u16a[i] + u16b[i] + 1) / 2; }

KERNEL(cross_fade) {
    int weight = OPAQUE(77) & 255;
    EACH(i, n) u8c[i] = (u8a[i] * weight + u8b[i] * (256 - weight) + 128) >> 8;
}

KERNEL(premultiply) {
    EACH(i, n) {
        EACH(j, 3) u8c[4 * i + j] = u8a[4 * i + j] * u8a[4 * i + 3] / 255;
        u8c[4 * i + 3] = u8a[4 * i + 3];
    }
}

KERNEL(halve_width) { EACH(i, n) u8c[i] = (u8a[2 * i] + u8a[2 * i + 1] + 1) >> 1; }

KERNEL(halve_both) {
    EACH(i, n) u8c[i] = (u8a[2 * i] + u8a[2 * i + 1] + u8b[2 * i] + u8b[2 * i + 1] + 2) >> 2;
}

KERNEL(double_width) { EACH(i, n) u8c[2 * i] = u8c[2 * i + 1] = u8a[i]; }

KERNEL(split_planes) { EACH(i, n) u8c[i] = u8a[2 * i], i8c[i] = u8a[2 * i + 1]; }

KERNEL(split_rgb) { EACH(i, n) u8c[i] = u8a[3 * i], u8c[N + i] = u8a[3 * i + 1], i8c[i] = u8a[3 * i + 2]; }

KERNEL(join_rgb) { EACH(i, n) u8c[3 * i] = u8a[i], u8c[3 * i + 1] = u8b[i], u8c[3 * i + 2] = i8a[i]; }

KERNEL(rgb_to_bgr) { EACH(i, n) EACH(j, 3) u8c[3 * i + j] = u8a[3 * i + 2 - j]; }

KERNEL(rgb_to_rgba) {
    EACH(i, n) {
        EACH(j, 3) u8c[4 * i + j] = u8a[3 * i + j];
        u8c[4 * i + 3] = 255;
    }
}

KERNEL(rgba_to_rgb) { EACH(i, n) EACH(j, 3) u8c[3 * i + j] = u8a[4 * i + j]; }

KERNEL(rgba_to_luma) {
    EACH(i, n) u8c[i] = (66 * u8a[4 * i] + 129 * u8a[4 * i + 1] + 25 * u8a[4 * i + 2] + 4224) >> 8;
}

KERNEL(take_alpha) { EACH(i, n) u8c[i] = u32a[i] >> 24; }

KERNEL(pack_565) {
    EACH(i, n) u16c[i] = (u32a[i] >> 8 & 0xf800) | (u32a[i] >> 5 & 0x7e0) | (u32a[i] >> 3 & 0x1f);
}

KERNEL(unpack_565) {
    EACH(i, n) u32c[i] = (u16a[i] & 0xf800) << 8 | (u16a[i] & 0x7e0) << 5 | (u16a[i] & 0x1f) << 3;
}

KERNEL(chroma_to_red) {
    EACH(i, n) {
        int red = (298 * (u8a[i] - 16) + 409 * (u8b[i] - 128) + 128) >> 8;
        u8c[i] = CLAMP(red, 0, 255);
    }
}

KERNEL(add_residual) {
    EACH(i, n) {
        int sum = u8a[i] + (i16a[i] >> 6);
        u8c[i] = CLAMP(sum, 0, 255);
    }
}

KERNEL(six_taps) {
    EACH(i, n) {
        const uint8_t *p = u8a + i;
        int sum = (p[0] + p[5] - 5 * (p[1] + p[4]) + 20 * (p[2] + p[3]) + 16) >> 5;
        u8c[i] = CLAMP(sum, 0, 255);
    }
}

KERNEL(blur) { EACH(i, n) u8c[i] = (u8a[i] + 2 * u8a[i + 1] + u8a[i + 2] + 2) >> 2; }

KERNEL(box_blur) { EACH(i, n) u8c[i] = (u8a[i] + u8a[i + 1] + u8a[i + 2]) / 3; }

KERNEL(edges) {
    EACH(i, n) {
        int strength = abs(u8a[i] - u8a[i + 2]) + abs(u8a[i + 1] - u8b[i + 1]);
        u8c[i] = MIN(strength, 255);
    }
}

KERNEL(median_of_three) {
    EACH(i, n) {
        uint8_t low = MIN(u8a[i], u8a[i + 1]), high = MAX(u8a[i], u8a[i + 1]);
        uint8_t capped = MIN(high, u8a[i + 2]);
        u8c[i] = MAX(low, capped);
    }
}

KERNEL(paeth) {
    EACH(i, n) {
        int left = u8a[i], above = u8b[i + 1], corner = u8b[i], guess = left + above - corner;
        int a = abs(guess - left), b = abs(guess - above), c = abs(guess - corner);
        u8c[i] = u8a[i + 1] - (a <= b && a <= c ? left : b <= c ? above : corner);
    }
}

KERNEL(darkest) {
    uint8_t least = 255;
    EACH(i, n) least = MIN(least, u8a[i]);
    result += least;
}

KERNEL(mirror) { EACH(i, n) u8c[i] = u8a[n - 1 - i]; }

KERNEL(float_to_pixel) {
    EACH(i, n) {
        int level = (int)(f32a[i] + 0.5f);
        u8c[i] = CLAMP(level, 0, 255);
    }
}

KERNEL(histogram) { EACH(i, n) u32c[u8a[i]]++; }

KERNEL(gamma_table) { EACH(i, n) u8c[i] = u8b[u8a[i]]; }

KERNEL(transpose_8x8) { EACH(m, n / 64) EACH(i, 8) EACH(j, 8) i16c[64 * m + 8 * j + i] = i16a[64 * m + 8 * i + j]; }

KERNEL(colour_key) { EACH(i, n) u32c[i] = u8a[i] < 128 ? u32a[i] : u32b[i]; }
