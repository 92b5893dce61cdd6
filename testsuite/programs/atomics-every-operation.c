// Catches atomics that are wrong at one width, ordering or alignment, with each set of instructions and routines.
// x86_64: -mcx16
#include <pthread.h>
#include <stdio.h>
typedef unsigned __int128 Wide;
static void show(Wide x) { printf(" %lx:%lx", (unsigned long)(x >> 64), (unsigned long)x); }

#define STEP(operation, order) show(operation(&cell.value, operand, order)), operand = operand * 5 + 3;
#define STEPS(order) STEP(__atomic_fetch_add, order) STEP(__atomic_fetch_sub, order) STEP(__atomic_fetch_nand, order) \
  STEP(__atomic_fetch_or, order) STEP(__atomic_fetch_max, order) STEP(__atomic_fetch_xor, order) STEP(__atomic_fetch_min, order) \
  STEP(__atomic_fetch_and, order) STEP(__atomic_exchange_n, order)
#define ALL(name, T, TARGET, A, B) TARGET static void name(void) { \
  static struct { T before, value, after; } cell = {1, 2, 3}; \
  T operand = (T)((Wide)0x8182838485868788 * 0x9192939495969799), expected = 0; \
  STEPS(A) STEPS(B) \
  for (int i = 0; i < 2; i++) show(__atomic_compare_exchange_n(&cell.value, &expected, operand, 0, B, __ATOMIC_RELAXED)), show(expected); \
  show(__atomic_load_n(&cell.value, __ATOMIC_ACQUIRE)), __atomic_store_n(&cell.value, ~operand, __ATOMIC_SEQ_CST); \
  show(cell.before), show(cell.value), show(cell.after), puts(""); }
#define WIDTHS(name, TARGET) \
  ALL(name##1, signed char, TARGET, __ATOMIC_RELAXED, __ATOMIC_SEQ_CST) ALL(name##2, unsigned short, TARGET, __ATOMIC_ACQUIRE, __ATOMIC_RELEASE) \
  ALL(name##4, unsigned, TARGET, __ATOMIC_RELEASE, __ATOMIC_RELAXED) ALL(name##8, long, TARGET, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) \
  ALL(name##16, Wide, TARGET, __ATOMIC_RELAXED, __ATOMIC_SEQ_CST) \
  TARGET static void *name##_count(void *counter) { for (int i = 0; i < 20000; i++) __atomic_fetch_add((Wide *)counter, (Wide)1 << 63, __ATOMIC_RELAXED); return 0; } \
  static void name(void) { \
    name##1(), name##2(), name##4(), name##8(), name##16(); \
    Wide counter = 0; pthread_t other; \
    pthread_create(&other, 0, name##_count, &counter), name##_count(&counter), pthread_join(other, 0), show(counter), puts(""); }
WIDTHS(usual, )
#ifdef __aarch64__
WIDTHS(second, __attribute__((target("lse"))))
WIDTHS(third, __attribute__((target("no-outline-atomics"))))
#else
WIDTHS(second, __attribute__((target("no-cx16"))))
static void third(void) {}
#endif

int main(void) {
  usual(), second(), third();
  static struct __attribute__((packed, aligned(64))) { char pad[61]; long value; } odd;
  long expected = 7;
  __atomic_store_n(&odd.value, 5, __ATOMIC_RELEASE), __atomic_fetch_add(&odd.value, 2, __ATOMIC_SEQ_CST);
  show(__atomic_compare_exchange_n(&odd.value, &expected, 9, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)), show(__atomic_load_n(&odd.value, __ATOMIC_ACQUIRE));
  static float single = 1; static double twice = 2; static _Float16 half = 3;
  __atomic_fetch_add(&single, 1.5f, __ATOMIC_RELAXED), __atomic_fetch_max(&twice, 7.0, __ATOMIC_SEQ_CST), __atomic_fetch_sub(&half, 1, __ATOMIC_ACQUIRE);
  printf(" %g %g %g\n", single, twice, (double)half);
}
