// Computes with floats and vectors, but takes and gives only their bits.
#include <stdarg.h>
#include <stdint.h>

typedef int ints __attribute__((vector_size(16)));
typedef float floats __attribute__((vector_size(16)));
typedef _Bool flags __attribute__((ext_vector_type(4)));
void show(uint64_t);

#define OPERATIONS(name, type, bits, suffix) \
    void name(const type *p) { \
        type a = p[0], b = p[1]; \
        type results[] = {a + b, a - b, a * b, a / b, -a, __builtin_fabs##suffix(a), __builtin_copysign##suffix(a, b), \
                          a < b ? a : b, __builtin_fmax##suffix(a, b), (float)a, (double)a, (int8_t)b, (uint32_t)(b * b), \
                          (int64_t)b, (uint64_t)(b * b)}; \
        for (unsigned at = 0; at < sizeof results / sizeof a; at++) \
            show(results[at] == results[at] ? (union { type f; bits n; }){results[at]}.n : 1); \
        show((a == b) | (a > b) << 1 | (a >= b) << 2 | (a <= b) << 3 | __builtin_islessgreater(a, b) << 4 | \
             __builtin_isunordered(a, b) << 5 | !!__builtin_isinf(a) << 6); \
    }

OPERATIONS(with_floats, float, uint32_t, f)
OPERATIONS(with_doubles, double, uint64_t, )

void with_vectors(floats *f, ints *n) {
    ints is_less = f[0] < f[1];
    n[0] = __builtin_shufflevector(n[0] * n[1], is_less, 3, 4, 1, 6);
    f[0] = f[0] * f[1] + __builtin_convertvector(n[0], floats);
    show((union { flags f; uint8_t n; }){__builtin_convertvector(is_less, flags)}.n & 15);
    show(n[1][n[1][0] & 3]);
}

void with_list(int count, ...) {
    va_list numbers;
    va_start(numbers, count);
    while (count--)
        show(va_arg(numbers, long));
    va_end(numbers);
}
