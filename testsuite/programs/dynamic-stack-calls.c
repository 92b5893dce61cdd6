// At -O0 equal calls share a template. Catches one that takes a caller with a fixed stack for one whose stack moves.
#include <stdio.h>

static __attribute__((noinline)) long weigh(long a, long b, long c, long d, long e, long f, long g, long h, long i,
                                            long j) {
  return a + 2 * b + 3 * c + 5 * d + 7 * e + 11 * f + 13 * g + 17 * h + 19 * i + 23 * j;
}

static __attribute__((noinline)) long fixed(long x) {
  return weigh(x, 1, 2, 3, 4, 5, 6, 7, x + 8, x + 9);
}

static __attribute__((noinline)) long moving(int count) {
  long sum = 0;
  for (int round = 1; round <= 3; round++) {
    // The arguments must not land on the array, which lies at the stack pointer.
    long items[count * round];
    for (int i = 0; i < count * round; i++) items[i] = fixed(i) % 97;
    sum += weigh(sum % 5, 1, 2, 3, 4, 5, 6, 7, items[1], items[0]);
    for (int i = 0; i < count * round; i++) sum = sum * 3 % 1000003 + items[i];
  }
  return sum;
}

int main(void) {
  printf("%ld\n", fixed(4));
  for (int count = 2; count < 6; count++) printf("%ld\n", moving(count));
}
