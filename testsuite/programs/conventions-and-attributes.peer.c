#include <stdio.h>
typedef float Four __attribute__((vector_size(16)));
struct Big { long m[5]; };
#ifdef __x86_64__
#define OTHER __attribute__((ms_abi))
OTHER double own_list(int count, ...);
OTHER double peer_list(int count, ...) {
  __builtin_ms_va_list list;
  __builtin_ms_va_start(list, count);
  double sum = 0;
  while (count--) sum = sum * 2 + __builtin_va_arg(list, double), sum += __builtin_va_arg(list, int);
  return sum;
}
#else
#define OTHER __attribute__((aarch64_vector_pcs))
#endif
OTHER Four own_mixed(int a, float b, Four c, struct Big d, double e, char f, Four g);
OTHER Four peer_mixed(int a, float b, Four c, struct Big d, double e, char f, Four g) { return c * (float)a + g * b + (float)(d.m[4] + e + f); }

void peer_calls(void) {
  static volatile Four source = {1, 2, 3, 4};
  Four a = source, b = source * 2, c = source * 3, d = source * 4;
  for (int i = 0; i < 3; i++) a += own_mixed(i, 2, b, (struct Big){{1, 2, 3, 4, 5}}, 7, 8, c), b += d, c += a;
  printf("%g %g %g %g\n", a[3], b[3], c[2], d[3]);
#ifdef __x86_64__
  if (own_list(3, 1.5, 2, 3.5, 4, 5.5, 6) != 40.5) puts("wrong sum");
#endif
}
