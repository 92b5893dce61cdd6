// What the generated test of intrinsics cannot reach: the processor's state, constants where a register is allowed,
// and functions of the headers that become plain IR.
// x86_64: -march=x86-64-v3 -mfxsr
// aarch64: -march=armv8.2-a+crypto+fp16
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static void show(const char *name, const void *value, size_t size) {
    printf("%s ", name);
    while (size--) printf("%02x", ((const unsigned char *)value)[size]);
    printf("\n");
}

#define SHOW(expression) do { __typeof__(expression) value = expression; show(#expression, &value, sizeof value); } while (0)

_Alignas(64) unsigned char bytes[1024];

#ifdef __x86_64__
#include <x86intrin.h>

__attribute__((noinline)) static void vectors(void) {
    __m256i a = _mm256_loadu_si256((void *)bytes), b = _mm256_loadu_si256((void *)(bytes + 33));
    __m128i c = _mm_loadu_si128((void *)(bytes + 70)), d = _mm_loadl_epi64((void *)(bytes + 90));
    SHOW(_mm256_slli_epi16(a, 3)); SHOW(_mm256_srli_epi32(a, 32)); SHOW(_mm256_srai_epi16(a, 99));
    SHOW(_mm_srai_epi32(c, -1)); SHOW(_mm_slli_epi64(c, 63)); SHOW(_mm_srli_si128(c, 5)); SHOW(_mm_slli_si128(c, 11));
    SHOW(_mm_srli_epi16(_mm_set1_epi16(24), 16)); SHOW(_mm256_slli_epi32(_mm256_set1_epi32(5), 300));
    SHOW(_mm_srli_epi64(_mm_set1_epi64x(7), 64)); SHOW(_mm_srai_epi16(_mm_set1_epi16(-9), 16));
    SHOW(_mm256_bslli_epi128(a, 3)); SHOW(_mm256_alignr_epi8(a, b, 7)); SHOW(_mm256_permute2x128_si256(a, b, 0x83));
    SHOW(_mm256_mul_epu32(a, b)); SHOW(_mm256_mul_epi32(a, b)); SHOW(_mm_mul_epi32(c, d));
    SHOW(_mm256_blend_epi16(a, b, 0x5c)); SHOW(_mm256_cvtepi8_epi32(c)); SHOW(_mm256_zextsi128_si256(c));
    __m256 x = _mm256_cvtepi32_ps(a), y = _mm256_cvtepi32_ps(b);
    SHOW(_mm256_fnmsub_ps(x, y, x)); SHOW(_mm256_fmsub_ps(x, y, y)); SHOW(_mm256_fmsubadd_ps(x, y, y));
    SHOW(_mm_fnmadd_ss(_mm256_castps256_ps128(x), _mm256_extractf128_ps(y, 1), _mm_set1_ps(3)));
    SHOW(_mm256_cvtph_ps(_mm_srli_epi16(c, 2))); SHOW(_cvtsh_ss(bytes[3] << 6)); SHOW(_cvtss_sh(bytes[4] / 7.f, 0));
    __m64 m = _mm_movepi64_pi64(c), n = _mm_movepi64_pi64(d);
    SHOW(_mm_packs_pi16(m, n)); SHOW(_mm_madd_pi16(m, n)); SHOW(_mm_shuffle_pi8(m, n)); SHOW(_mm_srai_pi16(m, 2));
    _mm_empty();
    SHOW(_mm256_add_epi32(a, b));
}

static void state(void) {
    unsigned old = _mm_getcsr();
    _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
    SHOW(_MM_GET_ROUNDING_MODE());
    _fxsave64(bytes + 512);
    _mm_setcsr(old);
    SHOW(_MM_GET_ROUNDING_MODE());
    SHOW((bytes[512 + 25] & 0x60));
    SHOW((_xgetbv(0) & 7));
    __writeeflags(__readeflags());
    SHOW((__readeflags() & 0x202));
    unsigned id;
    unsigned long long start = __rdtsc(), sum[2];
    SHOW((__rdtscp(&id) - start < 1ull << 40));
    SHOW(_addcarry_u64(_addcarry_u64(0, -1ull, bytes[1], sum), -1ull, 0, sum + 1));
    show("sum", sum, sizeof sum);
}
#else
#include <arm_acle.h>
#include <arm_neon.h>

__attribute__((noinline)) static void vectors(void) {
    uint8x16_t a = vld1q_u8(bytes), b = vld1q_u8(bytes + 33);
    int16x8_t c = vld1q_s16((void *)(bytes + 70));
    SHOW(vrshrq_n_s16(c, 5)); SHOW(vqshlq_n_u8(a, 3)); SHOW(vqshlub_n_s8(bytes[1], 1)); SHOW(vqaddh_s16(c[0], c[1]));
    SHOW(vmlal_high_u8(vpaddlq_u8(a), a, b)); SHOW(vaddlvq_s8((int8x16_t)a)); SHOW(vaddv_u8(vget_low_u8(b)));
    SHOW(vqdmlal_laneq_s16(vmovl_high_s16(c), vget_low_s16(c), c, 6)); SHOW(vrbitq_u8(a)); SHOW(vmull_p64(a[1], b[2]));
    float16x8_t x = vcvtq_f16_s16(vshrq_n_s16(c, 6)), y = vcvtq_n_f16_s16(c, 12);
    SHOW(vfmaq_f16(x, y, y)); SHOW(vdivq_f16(x, y)); SHOW(vcgtq_f16(x, y)); SHOW(vcvt_high_f32_f16(vaddq_f16(x, y)));
}

static void state(void) {
    uint32_t *word = (uint32_t *)(bytes + 64);
    SHOW(__swp(5, word));
    uint8_t *byte = bytes + 69;
    while (__builtin_arm_stlex((uint8_t)(__builtin_arm_ldaex(byte) + 200), byte)) {}
    __uint128_t *pair = (__uint128_t *)(bytes + 80);
    while (__builtin_arm_strex(__builtin_arm_ldrex(pair) * 3, pair)) {}
    show("exclusive", word, 32);
    __yield();
    __pldx(1, 1, 1, word);
    SHOW(__rbit(*word)); SHOW(__clsll(bytes[7])); SHOW(__crc32cd(1, bytes[9]));
}
#endif

int main(void) {
    for (int at = 0; at < 512; at++) bytes[at] = at * at * 37 + at * 101 + 13;
    vectors();
    state();
}
