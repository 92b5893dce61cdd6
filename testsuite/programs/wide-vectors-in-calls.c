// 256-bit vectors in registers, on the stack, in spills, in variadic calls and in assembly, to and from gcc's code.
// x86_64: -march=x86-64-v3
#include <stdarg.h>
#include <stdio.h>

typedef int v8 __attribute__((vector_size(32)));
typedef double d4 __attribute__((vector_size(32)));
#define KEEP __attribute__((noinline))

v8 peer_ten(v8, v8, v8, v8, v8, v8, v8, v8, int, v8, v8);
v8 peer_variadic(int count, ...);
d4 peer_mixed(float, d4, double, d4);
v8 peer_calls_back(void);

KEEP static void show(const char *name, v8 value) {
    printf("%s", name);
    for (int lane = 0; lane < 8; lane++) printf(" %d", value[lane]);
    printf("\n");
}

v8 ten(v8 a, v8 b, v8 c, v8 d, v8 e, v8 f, v8 g, v8 h, int n, v8 i, v8 j) {
    return a - b + c * d - e + (f ^ g) + h * n + i * 3 - j;
}

v8 variadic(int count, ...) {
    va_list list;
    va_start(list, count);
    v8 total = {0};
    while (count--) {
        total = total * 2 + va_arg(list, v8);
        total += (int)va_arg(list, double);
    }
    va_end(list);
    return total;
}

#ifdef __x86_64__
#define OTHER_CONVENTION __attribute__((ms_abi))
#else
#define OTHER_CONVENTION
#endif

// It keeps only the low halves of the registers that it saves.
KEEP OTHER_CONVENTION int busy(volatile v8 *cell) {
    v8 values[14];
#pragma unroll
    for (int at = 0; at < 14; at++) values[at] = *cell + at;
#pragma unroll
    for (int at = 0; at < 14; at++) *cell = values[at] * values[13 - at];
    return 1;
}

volatile v8 seed = {1, -2, 3, -4, 5, -6, 7, -8};

int main(void) {
    v8 a = seed, b = a * a, c = b - a, d = c << 2;
    show("ten", peer_ten(a, b, c, d, a + 1, b + 1, c + 1, d + 1, 5, a - 7, b - 7));
    show("variadic", peer_variadic(2, a, 1.0, b, 20.0));
    show("back", peer_calls_back());
    d4 doubles = {a[0], a[1], a[2], a[3]};
    show("mixed", (v8)peer_mixed(0.5f, doubles, 4, doubles * doubles));
    a = seed + 1, b = seed * 5;
    busy(&seed);
    show("kept", a + b * c - d);
#ifdef __x86_64__
    __asm__("vpaddd %2, %1, %0" : "=x"(a) : "x"(b), "x"(c));
#else
    a = b + c;
#endif
    show("assembly", a);
}
