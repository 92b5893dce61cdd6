// Roundings and remainders that need no routine on some processors, at the values where a short cut could go wrong.
// cflags: -fno-math-errno
// x86_64: -march=x86-64-v2
#include <stdio.h>

volatile double values[] = {0.0, -0.0, 0.49999999999999994, 0.49999997, 0.5, -0.5, 1.5, -2.5, 8388607.5, -8.0, 13.25,
                            4503599627370495.5, 4503599627370497.0, -1e18, 1e-320, 1e300, __builtin_inf()};

int main(void) {
    for (unsigned i = 0; i < sizeof values / sizeof *values; i++) {
        double x = values[i];
        float y = x;
        printf("%a %a", __builtin_round(x), __builtin_roundf(y));
        if (__builtin_isfinite(y))
            printf(" %a %a", __builtin_fmod(x, 4.0), __builtin_fmodf(y, -1.0f));
        if (__builtin_fabs(x) < 9e18)
            printf(" %ld %lld %ld", __builtin_lround(x), __builtin_llroundf(y), __builtin_lrintl(x));
        printf("\n");
    }
    printf("%a %a %a %a\n", __builtin_floor(-2.5), __builtin_roundf(2.5f), __builtin_fmod(-7.5, 3), __builtin_fma(0.1, 10, -1));
    printf("%La %La\n", __builtin_ceill(-0.5L), __builtin_fminl(1.5L, -2));
}
