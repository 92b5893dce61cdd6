// cflags: -fno-math-errno
// x86_64: -march=x86-64-v3
// Pairs of operations that some CPU does in one instruction, and operations that programs seldom use.
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#define OPAQUE __attribute__((noinline))
#define COUNT(array) (sizeof(array) / sizeof *(array))

// Each expression gets a function to itself, so that nothing shares its parts.
#define INTEGER_FORMS(each)                                                                                            \
    each(lowest_cleared, a & (a - 1))                                                                                  \
    each(lowest, a & -a)                                                                                               \
    each(up_to_lowest, a ^ (a - 1))                                                                                    \
    each(low_bits, a & ((1ul << (b & 63)) - 1))                                                                        \
    each(rotated, a >> 13 | a << 51)                                                                                   \
    each(bit, a & 1ul << (b & 63) ? c : 9)                                                                             \
    each(not_shifted, ~(a << 5))                                                                                       \
    each(equivalence, ~(a ^ b))                                                                                        \
    each(cleared_by_shifted, a & ~(b << 3))                                                                            \
    each(deposited, (uint64_t)((uint32_t)a & 0xff0) << 36)                                                             \
    each(less_product, c - (uint64_t)((int64_t)(int32_t)a * (int32_t)b))                                               \
    each(opposite, a == -b ? c : 5)                                                                                    \
    each(both, a > b && c == -7ul ? a : b)                                                                             \
    each(mask, -(uint64_t)(a < b))                                                                                     \
    each(swapped_in_memory, __builtin_bswap64(*p))                                                                     \
    each(flag_in_memory, *p & 0x18000 ? a : b)                                                                         \
    each(signed_byte, *(const int8_t *)p)                                                                              \
    each(sum_with_carry, (uint32_t)a + (uint32_t)c + (b < *p))

#define FLOAT_FORMS(each)                                                                                              \
    each(negated_product, -(a * b))                                                                                    \
    each(fused_negated_left, __builtin_fma(-a, b, c))                                                                  \
    each(fused_negated_right, __builtin_fma(a, -b, c))                                                                 \
    each(fused_negated_addend, __builtin_fma(a, b, -c))                                                                \
    each(fused_negated_both, __builtin_fma(-a, b, -c))                                                                 \
    each(fused_left_in_memory, __builtin_fma(*p, b, c))                                                                \
    each(fused_right_in_memory, __builtin_fma(b, *p, a))                                                               \
    each(fused_addend_in_memory, __builtin_fma(a, b, *p))                                                              \
    each(contracted_sum, ({ _Pragma("clang fp contract(fast)") a * b + c; }))                                          \
    each(contracted_difference, ({ _Pragma("clang fp contract(fast)") a * b - c; }))                                   \
    each(contracted_remainder, ({ _Pragma("clang fp contract(fast)") c - a * b; }))                                    \
    each(at_most, a + b < 2.0 ? a + b : 2.0)                                                                           \
    each(at_least, a + b < 2.0 ? 2.0 : a + b)                                                                          \
    each(floored, (int64_t)__builtin_floor(a))                                                                         \
    each(long_root, __builtin_sqrtl(__builtin_fabsl(a)))

#define INTEGER_FUNCTION(name, value)                                                                                  \
    OPAQUE uint64_t name(uint64_t a, uint64_t b, uint64_t c, const uint64_t *p) { return value; }
#define FLOAT_FUNCTION(name, value)                                                                                    \
    OPAQUE double name(double a, double b, double c, const double *p) { return value; }
INTEGER_FORMS(INTEGER_FUNCTION)
FLOAT_FORMS(FLOAT_FUNCTION)

OPAQUE int ordered(int *first, int *second) {
    __builtin_prefetch(second, 1, 2);
    *first = 1;
    atomic_signal_fence(memory_order_seq_cst);
    *second += 2;
    atomic_thread_fence(memory_order_acquire);
    return *first;
}

static void announce(int signal) {
    write(1, "trapped\n", 8);
    _exit(0);
}

OPAQUE void stop(int is_fatal) {
    if (is_fatal) __builtin_trap();
    __builtin_debugtrap();
}

int main(int count, char **arguments) {
    static const uint64_t integers[] = {0, 1, 7, 0x8000, -1ul, -7ul, 0x80000000, 0x123456789abcdef0, 1ul << 63};
    // Sums and products of these are exact, fused or not.
    static const double floats[] = {0.5, 1.25, -2.75, 3, 1024.5};
#define SHOW(name, values, format)                                                                                     \
    for (unsigned pair = 0, size = COUNT(values); pair < size * size; pair++)                                          \
        printf(format, name(values[pair / size], values[pair % size], values[pair * 2 % size], values + pair / 2 % size)); \
    puts(#name);
#define SHOW_INTEGERS(name, value) SHOW(name, integers, "%lx ")
#define SHOW_FLOATS(name, value) SHOW(name, floats, "%a ")
    INTEGER_FORMS(SHOW_INTEGERS)
    FLOAT_FORMS(SHOW_FLOATS)
    printf("%d\n", ordered(&count, &count));
    fflush(stdout);
    signal(SIGILL, announce), signal(SIGTRAP, announce);
    stop(count == 3);
    return 1;
}
