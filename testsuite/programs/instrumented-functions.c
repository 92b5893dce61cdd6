// Catches profiler hooks that are dropped, get the wrong arguments, or damage parameters and results; and naked code.
// cflags: -finstrument-functions-after-inlining
#include <stdio.h>
#define NI __attribute__((noinline))
#define QUIET __attribute__((no_instrument_function))
static void *entered, *entered_from;
static int depth, calls;
QUIET void __cyg_profile_func_enter(void *function, void *from) { entered = function, entered_from = from, depth++, calls++; }
QUIET void __cyg_profile_func_exit(void *function, void *from) { depth--; }

NI double inner(double x, long a, long b, long c, long d, long e, long f, long g, long h, long i) {
  printf("%d %d %d\n", depth, entered == inner, entered_from == __builtin_return_address(0));
  return x + a + b + c + d + e + f + g + h + i;
}
NI double outer(double x, long n) { return inner(x, n, n, n, n, n, n, n, n, n); }

QUIET __attribute__((naked)) long sum(long a, long b) {
#ifdef __x86_64__
  __asm__("lea (%rdi,%rsi), %rax; ret");
#else
  __asm__("add x0, x0, x1; ret");
#endif
}

QUIET int main(void) {
  static volatile long two = 2;
  printf("%g\n", outer(two, two));
  printf("%d %d %ld\n", *(volatile int *)&depth, *(volatile int *)&calls, sum(40, two));
}
