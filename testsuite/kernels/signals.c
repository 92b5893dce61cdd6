// Audio, and arithmetic in fixed point.
#include "kernel.h"

KERNEL(energy) {
    uint32_t sum = 0;
    EACH(i, n) sum += i16a[i] * i16a[i];
    result += sum;
}

KERNEL(correlate) {
    const int16_t *a = OPAQUE(i16a), *b = OPAQUE(i16b);
    uint32_t sum = 0;
    EACH(i, n) sum += a[i] * b[i];
    result += sum;
}

KERNEL(long_correlate) {
    int64_t sum = 0;
    EACH(i, n) sum += (int64_t)i32a[i] * i32b[i];
    result += sum;
}

KERNEL(quantised_dot) {
    int sum = 0;
    EACH(i, n) sum += i8a[i] * i8b[i];
    result += sum;
}

KERNEL(mixed_dot) {
    int sum = 0;
    EACH(i, n) sum += u8a[i] * i8b[i];
    result += sum;
}

KERNEL(sum_samples) {
    int sum = 0;
    EACH(i, n) sum += i16a[i];
    result += sum;
}

KERNEL(pair_products) { EACH(i, n) i32c[i] = i16a[2 * i] * i16b[2 * i] + i16a[2 * i + 1] * i16b[2 * i + 1]; }

KERNEL(mix_saturating) {
    EACH(i, n) {
        int sum = (int16_t)u16a[i] + i16b[i];
        i16c[i] = CLAMP(sum, -32768, 32767);
    }
}

KERNEL(high_product) { EACH(i, n) i16c[i] = i16a[i] * i16b[i] >> 16; }

KERNEL(unsigned_high_product) { EACH(i, n) u16c[i] = (uint32_t)u16a[i] * u16b[i] >> 16; }

KERNEL(q15_product) { EACH(i, n) i16c[i] = i16a[i] * i16b[i] >> 15; }

KERNEL(q15_rounded) { EACH(i, n) i16c[i] = (i16a[i] * i16b[i] + (1 << 14)) >> 15; }

KERNEL(q31_product) { EACH(i, n) i32c[i] = (int64_t)(int32_t)u32a[i] * i32b[i] >> 31; }

KERNEL(volume) {
    int gain = (int16_t)OPAQUE(700);
    EACH(i, n) {
        int scaled = i16a[i] * gain >> 8;
        i16c[i] = CLAMP(scaled, -32768, 32767);
    }
}

KERNEL(round_to_words) {
    EACH(i, n) {
        int rounded = ((int32_t)u32a[i] / 2 + (1 << 11)) >> 12;
        i16c[i] = CLAMP(rounded, -32768, 32767);
    }
}

KERNEL(clamp_to_unsigned) { EACH(i, n) u16c[i] = MIN(u32a[i] >> 15, 65535); }

KERNEL(words_to_bytes) { EACH(i, n) i8c[i] = i16a[i] >> 8; }

KERNEL(bytes_to_words) { EACH(i, n) i16c[i] = i8a[i] * 256; }

KERNEL(words_to_floats) { EACH(i, n) f32c[i] = i16a[i] / 32768.0f; }

KERNEL(stereo_to_mono) { EACH(i, n) i16c[i] = (i16a[2 * i] + i16a[2 * i + 1]) >> 1; }

KERNEL(split_stereo) { EACH(i, n) i16c[i] = i16a[2 * i], u16c[i] = i16a[2 * i + 1]; }

KERNEL(join_floats) { EACH(i, n) f32c[2 * i] = f32a[i], f32c[2 * i + 1] = f32b[i]; }

KERNEL(peak) {
    int most = 0;
    EACH(i, n) most = MAX(most, abs(i16a[i]));
    result += most;
}

KERNEL(zero_crossings) {
    int count = 0;
    EACH(i, n) count += (i16a[i] < 0) != (i16a[i + 1] < 0);
    result += count;
}

KERNEL(deltas) { EACH(i, n) i16c[i] = i16a[i + 1] - i16a[i]; }

KERNEL(fixed_filter) {
    EACH(i, n) {
        int sum = 0;
        EACH(tap, 8) sum += i16a[i + tap] * i16b[tap] / 8;
        i16c[i] = sum >> 15;
    }
}

KERNEL(float_filter) {
    EACH(i, n) {
        float sum = 0;
        EACH(tap, 4) sum += f32a[i + tap] * f32b[tap];
        f32c[i] = sum;
    }
}

KERNEL(biquad) {
    float first = 0, second = 0;
    EACH(i, n) {
        float out = 0.2f * f32a[i] + first;
        first = 0.4f * f32a[i] + 0.3f * out + second;
        second = 0.2f * f32a[i] - 0.2f * out;
        f32c[i] = out;
    }
}

KERNEL(butterflies) {
    EACH(i, n) {
        double re = f64a[2 * i] * f64b[2 * i] - f64a[2 * i + 1] * f64b[2 * i + 1];
        double im = f64a[2 * i] * f64b[2 * i + 1] + f64a[2 * i + 1] * f64b[2 * i];
        f64c[2 * i] += re, f64c[2 * i + 1] -= im;
    }
}

KERNEL(magnitudes) { EACH(i, n) f32c[i] = sqrtf(f32a[2 * i] * f32a[2 * i] + f32a[2 * i + 1] * f32a[2 * i + 1]); }

KERNEL(quantise) { EACH(i, n) i16c[i] = i16a[i] / 7; }

KERNEL(apply_sign) { EACH(i, n) i16c[i] = i16b[i] < 0 ? -i16a[i] : i16a[i]; }

KERNEL(zigzag) { EACH(i, n) u32c[i] = (uint32_t)i32a[i] << 1 ^ i32a[i] >> 31; }

KERNEL(unpack_24_bits) { EACH(i, n) u32c[i] = u8a[3 * i] | u8a[3 * i + 1] << 8 | u8a[3 * i + 2] << 16; }
