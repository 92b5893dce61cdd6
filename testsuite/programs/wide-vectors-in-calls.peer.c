#ifdef __x86_64__
#pragma GCC target("avx2")
#endif
#include <stdarg.h>

typedef int v8 __attribute__((vector_size(32)));
typedef double d4 __attribute__((vector_size(32)));

v8 ten(v8, v8, v8, v8, v8, v8, v8, v8, int, v8, v8);
v8 variadic(int count, ...);

v8 peer_ten(v8 a, v8 b, v8 c, v8 d, v8 e, v8 f, v8 g, v8 h, int n, v8 i, v8 j) {
    return a + b * 2 + c * 3 + d * 4 + e * 5 + f * 6 + g * 7 + h * n + i * 9 + j * 10;
}

v8 peer_variadic(int count, ...) {
    va_list list;
    va_start(list, count);
    v8 total = {0};
    while (count--) {
        total = total * 3 + va_arg(list, v8);
        total += (int)va_arg(list, double);
    }
    va_end(list);
    return total;
}

d4 peer_mixed(float a, d4 b, double c, d4 d) {
    return b * (double)a + d / c;
}

v8 peer_calls_back(void) {
    v8 a = {9, 8, 7, 6, 5, 4, 3, 2};
    return ten(a, a + 1, a + 2, a + 3, a + 4, a + 5, a + 6, a + 7, 3, a + 8, a * a) + variadic(2, a, 3.0, -a, 4.0);
}
