// Catches float operations that are moved, merged or dropped around changes of the environment, or that raise wrongly.
// cflags: -ffp-model=strict -fno-math-errno
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#define NI __attribute__((noinline))
typedef float Two __attribute__((vector_size(8)));

#define RAISES(expression) feclearexcept(FE_ALL_EXCEPT), (void)(expression), printf("%s: %x\n", #expression, fetestexcept(FE_ALL_EXCEPT))
#define MODES(T, name) NI void name(T a, T b, long n) { \
  static const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST}; \
  for (int i = 0; i < 4; i++) { \
    fesetround(modes[i]); \
    long double results[] = {a / b, -a / b, a / b * b - a, (T)n, (T)(unsigned long)-n, (float)(a / b), rint(a / b), lrint(-a / b), sqrt(b)}; \
    fesetround(FE_TONEAREST); \
    for (int k = 0; k < 9; k++) printf("%La ", results[k]); \
    puts(""); \
  } }
MODES(float, floats) MODES(double, doubles) MODES(long double, longs)

NI void flags(double zero, double one, double nan, double huge, long double wide, Two two) {
  RAISES(one / zero); RAISES(zero / zero); RAISES(one + one); RAISES(one / 3); RAISES(huge * huge * huge);
  RAISES(nan < one); RAISES(nan == one); RAISES(isless(nan, one)); RAISES(one < huge); RAISES(isnan(nan)); RAISES(wide >= nan);
  RAISES((unsigned long)one); RAISES((unsigned long)(one * 0x1p63)); RAISES((int)nan); RAISES((float)huge); RAISES((double)(1UL << (int)one * 63));
  RAISES(fmin(nan, one)); RAISES(floor(one)); RAISES(fma(one, one, one)); RAISES(sqrt(-one)); RAISES(two / two); RAISES(wide / zero);
  feclearexcept(FE_ALL_EXCEPT);
  for (int i = 0; i < zero; i++) huge += one / zero;
  printf("%x %g %g %g %ld\n", fetestexcept(FE_ALL_EXCEPT), pow(2 * one, 3), fmod(7 * one, 4), ldexp(one, 4), lround(2.5 * one));
}

int main(void) {
  static volatile long one = 1;
  floats(one, 3 * one, 0x7654321012345671 * one), doubles(one, 3 * one, 0x7654321012345671 * one), longs(one, 3 * one, one);
  flags(one - 1, one, one * NAN, one * 1e200, one, (Two){one, 2});
}
