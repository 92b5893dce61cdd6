// cflags: -masm=intel
// Catches operands that are spelt in AT&T's way within a statement in Intel's dialect.
#include <stdio.h>
static long counter = 30;

__attribute__((noinline)) long mix(long a, const long *b) {
#ifdef __x86_64__
  __asm__("{sub %1, %0|sub %0, %1}; add %0, %2; add %0, %3; add %k0, %4"
          : "+&r"(a) : "r"(a / 2), "m"(*b), "m"(counter), "i"(9) : "cc");
  return a;
#else
  return a - a / 2 + *b + counter + 9;
#endif
}

int main(void) {
  long b = 500;
  counter++;
  printf("%ld\n", mix(8000, &b));
}
