// Catches conventions that lose a register or an argument. gcc's code is on the other side where it knows them.
#include <stdarg.h>
#include <stdio.h>
#define NI __attribute__((noinline))
typedef float Four __attribute__((vector_size(16)));
static volatile long one = 1;
NI long scramble(long n) { char text[64]; return n + snprintf(text, sizeof text, "%g %ld", n * 1.5, n); }

#define KEEPS(name, ATTRIBUTE) \
  ATTRIBUTE NI long name##_callee(long a, double b, long c, long d, long e, long f, long g, long h, long i, long j, long k, long l, long m, long n) { \
    return scramble(a) + b + 2 * c + 3 * d + 4 * e + 5 * f + 6 * g + 7 * h + 8 * i + 9 * j + 10 * k + 11 * l + 12 * m + 13 * n; } \
  ATTRIBUTE NI void name##_quiet(void) { one = scramble(0) > 0; } \
  NI void name(void) { \
    long a = one, b = one * 2, c = one * 3, d = one * 4, e = one * 5, f = one * 6, g = one * 7, h = one * 8, i = one * 9, j = one * 10, k = one * 11; \
    double x = one * .5, y = one * .25; Four v = {one, 2, 3, one * 4}; \
    name##_quiet(); \
    long r = name##_callee(a, x, c, d, e, f, g, h, i, j, k, b, a, c); \
    printf(#name " %ld %ld %g %g\n", r, a + b * c + d * e + f * g + h * i + j * k, x + y, v[0] + v[3]); }
KEEPS(most, __attribute__((preserve_most)))
KEEPS(all, __attribute__((preserve_all)))
KEEPS(none, __attribute__((preserve_none)))
KEEPS(swift, __attribute__((swiftcall)))
KEEPS(windows, __attribute__((ms_abi)))

#define NONE __attribute__((preserve_none))
NONE long step(long n, long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k);
NONE long (*volatile next_step)(long, long, long, long, long, long, long, long, long, long, long, long) = step;
NONE NI long step(long n, long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k) {
  if (!n) return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k;
  __attribute__((musttail)) return next_step(n - 1, b, c, d, e, f, g, h, i, j, k, a + 1);
}

struct Big { long m[5]; };
#ifdef __x86_64__
#define OTHER __attribute__((ms_abi))
OTHER double own_list(int count, ...) {
  __builtin_ms_va_list list;
  __builtin_ms_va_start(list, count);
  double sum = 0;
  while (count--) sum = sum * 2 + __builtin_va_arg(list, double), sum += __builtin_va_arg(list, int);
  return sum;
}
OTHER double peer_list(int count, ...);
#else
#define OTHER __attribute__((aarch64_vector_pcs))
#endif
OTHER Four peer_mixed(int a, float b, Four c, struct Big d, double e, char f, Four g);
OTHER Four own_mixed(int a, float b, Four c, struct Big d, double e, char f, Four g) { return c * (float)scramble(a) + g * b + (float)(d.m[4] + e + f); }
void peer_calls(void);

int main(void) {
  most(), all(), none(), swift(), windows();
  printf("%ld\n", step(1000003 * one, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
  Four r = peer_mixed(1, 2, (Four){3, 4, 5, 6}, (struct Big){{1, 2, 3, 4, 5}}, 7, 8, (Four){9, 10, 11, 12});
  printf("%g %g\n", r[0], r[3]);
#ifdef __x86_64__
  if (peer_list(3, 1.5, 2, 3.5, 4, 5.5, 6) != 40.5) puts("wrong sum");
#endif
  peer_calls();
}
