// The forms of SVE that depend on a constant operand, or on which operands are needed afterwards. All floats are small
// whole numbers, so fusing changes nothing.
// cflags: -march=armv9-a+i8mm -ffp-contract=fast -fno-strict-aliasing
#include <arm_sve.h>
#include <stdio.h>
#include <string.h>

#define OPAQUE __attribute__((noinline))
#define ALL svptrue_b8()

static _Alignas(16) int32_t integers[4][64], results[4][64];
static _Alignas(16) float floats[3][64];

static void show(const char *name) {
    uint64_t hash = 0;
    for (int at = 0; at < 4 * 64; at++) hash = (hash ^ hash >> 29 ^ (uint32_t)results[at / 64][at % 64]) * 0x100000001b3;
    printf("%s %lx\n", name, hash);
    memset(results, 0, sizeof results);
}

#define KEEP(position, value) (*(__typeof__(value) *)results[position] = (value))
#define KEEPING(name, T, lanes, kept, expression) \
    OPAQUE void name(svbool_t g, T a, T b, T c) { KEEP(0, expression), kept; } \
    __attribute__((constructor(200))) static void run_##name(void) { \
        name(svcmplt(ALL, *(svint32_t *)integers[3], 0), *(T *)lanes[0], *(T *)lanes[1], *(T *)lanes[2]); \
        show(#name); \
    }
// In each variant, another operand may be overwritten.
#define CASE(name, T, lanes, expression) \
    KEEPING(name##_on_a, T, lanes, (KEEP(2, b), KEEP(3, c)), expression) \
    KEEPING(name##_on_b, T, lanes, (KEEP(1, a), KEEP(3, c)), expression) \
    KEEPING(name##_on_c, T, lanes, (KEEP(1, a), KEEP(2, b)), expression)
#define INTEGER(name, expression) CASE(name, svint32_t, integers, expression)
#define FLOAT(name, expression) CASE(name, svfloat32_t, floats, expression)
#define ACTIVE(value) svsel(g, value, a - a)

INTEGER(left_any, ACTIVE(svlsl_x(g, a, 3)))
INTEGER(left_merged, svlsl_m(g, a, 31))
INTEGER(right_any, ACTIVE(svasr_x(g, a, 32)))
INTEGER(right_merged, svasr_m(g, a, 1))
INTEGER(shift, ACTIVE(svasr_x(g, a, svreinterpret_u32(b & 31))))
INTEGER(quotient, ACTIVE(svdiv_x(g, a, b)))
INTEGER(saturating_shift, ACTIVE(svqshl_x(g, a, b & 7)))
INTEGER(compare, svsel(svcmpgt(g, a, -16), b, c))
INTEGER(segment, svdupq_lane(a, 0))
INTEGER(constant_steps, svindex_s32(-16, 15))
INTEGER(steps_from, svindex_s32(integers[0][0], -3))
INTEGER(average, (a & b) + ((a ^ b) >> 1))
INTEGER(by_sixteen, a / 16 + b % 8)
INTEGER(extended, svreinterpret_s32(svreinterpret_s64(a) << 32 >> 32))
INTEGER(first_faulting, (svsetffr(), svldff1(g, integers[1])))
INTEGER(from_bases, svreinterpret_s32(svld1_gather_u64base_s64(svptrue_b64(), svindex_u64((uint64_t)integers, 12))))

svfloat32_t fma_of(svfloat32_t, svfloat32_t, svfloat32_t) __asm__("llvm.fma.nxv4f32");
svfloat32_t magnitude(svfloat32_t) __asm__("llvm.fabs.nxv4f32");

FLOAT(distance, magnitude(a - b))
FLOAT(doubled, a * 2)
FLOAT(fused, fma_of(a, b, c))
FLOAT(fused_negated, fma_of(a, -b, c))
FLOAT(product_added, c + a * b)
FLOAT(product_subtracted, c - a * b)
FLOAT(addend_subtracted, a * b - c)
FLOAT(chosen_sum, svsel(g, a + b, a))
FLOAT(whole_sum, svadd_x(svptrue_b32(), a, b))
FLOAT(difference, ACTIVE(svsub_x(g, a, b)))
FLOAT(accumulated, ACTIVE(svmla_x(g, a, b, c)))

typedef int64_t pair __attribute__((vector_size(16)));
typedef int32_t quad __attribute__((ext_vector_type(4)));
typedef uint16_t halves __attribute__((vector_size(16)));
typedef _Bool mask __attribute__((ext_vector_type(4)));

OPAQUE void neon(pair a, pair b, quad c) {
    KEEP(0, __builtin_elementwise_max(a * b, b));
    KEEP(1, (halves)c / 7);
    mask chosen = __builtin_convertvector(c < 0, mask);
    __builtin_masked_store(chosen, __builtin_masked_load(chosen, integers[1], c), results[2]);
}

OPAQUE int mixed_products(const uint8_t *a, const int8_t *b, int count) {
    int total = 0;
    for (int at = 0; at < count; at++) total += a[at] * b[at];
    return total;
}

__attribute__((constructor(101))) static void fill(void) {
    uint32_t state = 1;
    for (int at = 0; at < 4 * 64; at++) integers[at / 64][at % 64] = (state = state * 1664525 + 1013904223) | 1;
    for (int at = 0; at < 3 * 64; at++) floats[at / 64][at % 64] = integers[at / 64][at % 64] >> 24 | 1;
}

int main(void) {
    neon(*(pair *)integers[0], *(pair *)integers[1], *(quad *)integers[2]);
    show("neon");
    printf("%d\n", mixed_products((uint8_t *)integers[0], (int8_t *)integers[2], 500 + (integers[0][0] & 1)));
}
