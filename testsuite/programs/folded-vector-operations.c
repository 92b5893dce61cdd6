// Vector operations that take a load, a broadcast, a widening or a product with them, for each set of features.
#include <stdint.h>
#include <stdio.h>

#define VECTOR(name, lane, count) typedef lane name __attribute__((ext_vector_type(count), aligned(1)));
VECTOR(f32x4, float, 4) VECTOR(f32x8, float, 8) VECTOR(f64x2, double, 2) VECTOR(f64x4, double, 4)
VECTOR(i16x4, int16_t, 4) VECTOR(i16x8, int16_t, 8) VECTOR(i32x4, int32_t, 4) VECTOR(i32x8, int32_t, 8)

#define AT(type, index) (((const type *)input)[index])
#define TO __builtin_convertvector
#define FUSED __builtin_elementwise_fma

#define FORMS(each)                                                                                                    \
    each(splat_four, f32x4, AT(float, 1) + 1)                                                                          \
    each(splat_eight, f32x8, AT(float, 1) + 1)                                                                         \
    each(splat_loaded, f32x4, AT(float, 2))                                                                            \
    each(splat_two_doubles, f64x2, AT(float, 1) + 1.0)                                                                 \
    each(splat_four_doubles, f64x4, AT(float, 1) + 1.0)                                                                \
    each(splat_two_loaded_doubles, f64x2, AT(double, 1))                                                               \
    each(splat_four_loaded_doubles, f64x4, AT(double, 1))                                                              \
    each(widened, f64x4, TO(AT(f32x4, 0), f64x4))                                                                      \
    each(narrowed, f32x4, TO(AT(f64x4, 0) + 1, f32x4))                                                                 \
    each(extended, i32x4, TO(AT(i16x4, 1), i32x4))                                                                     \
    each(high_half, f32x4, (AT(f32x8, 0) + 1).hi)                                                                      \
    each(joined, f32x8, __builtin_shufflevector(AT(f32x4, 2) + 1, AT(f32x4, 0), 0, 1, 2, 3, 4, 5, 6, 7))               \
    each(padded, f32x8, __builtin_shufflevector(AT(f32x4, 2) + 1, (f32x4)0, 0, 1, 2, 3, 4, 5, 6, 7))                   \
    each(shifted_narrow, i16x4, TO(AT(i32x4, 0) >> 11, i16x4))                                                         \
    each(shifted_wide, i32x8, TO(AT(i16x8, 0), i32x8) << 3)                                                            \
    each(wide_sum, i32x8, TO(AT(i16x8, 0), i32x8) + TO(AT(i16x8, 1), i32x8))                                           \
    each(fused_negated, f32x4, FUSED(-AT(f32x4, 0), AT(f32x4, 1), AT(f32x4, 2)))                                       \
    each(fused_splat, f32x4, FUSED((f32x4)(AT(float, 3) + 1), AT(f32x4, 1), AT(f32x4, 2)))                             \
    each(contracted, f32x4, ({ _Pragma("clang fp contract(fast)") AT(f32x4, 0) * AT(f32x4, 1) + AT(f32x4, 2); }))

#ifdef __x86_64__
#define VERSIONS(each, ...) each(plain, "sse2", __VA_ARGS__) each(avx, "avx", __VA_ARGS__) each(avx2, "avx2,fma", __VA_ARGS__)
#else
#define VERSIONS(each, ...) each(plain, "simd", __VA_ARGS__)
#endif

#define DEFINE_VERSION(version, features, name, type, ...)                                                             \
    __attribute__((noinline, target(features))) void name##_##version(const void *input, void *output) {               \
        *(type *)output = (type)(__VA_ARGS__);                                                                         \
    }
#define DEFINE(...) VERSIONS(DEFINE_VERSION, __VA_ARGS__)
FORMS(DEFINE)

static void show(const char *name, void (*function)(const void *, void *)) {
    static const float input[] = {1.5, -2.25, 3, 100.125, -0.5, 7, 0.375, -64, 9.5, 2, -11, 0.75};
    uint64_t output[4] = {0};
    function(input, output);
    printf("%lx %lx %lx %lx %s\n", output[0], output[1], output[2], output[3], name);
}

int main(void) {
#define SHOW_VERSION(version, features, name) show(#name " " features, name##_##version);
#define SHOW(name, ...) VERSIONS(SHOW_VERSION, name)
    FORMS(SHOW)
}
