// Catches wrong widths, operations or returned values in atomic updates, with and without AArch64's LSE instructions.
#include <stdio.h>

#ifdef __aarch64__
#include <sys/auxv.h>
#define EXTENDED __attribute__((target("lse")))
#define HAS_EXTENSION (getauxval(AT_HWCAP) & HWCAP_ATOMICS)
#else
#define EXTENDED
#define HAS_EXTENSION 1
#endif

#define SHOW(result) \
  do { \
    long long old = (result); \
    printf("%lld: %lld %lld %lld\n", old, (long long)cells[0], (long long)cells[1], (long long)cells[2]); \
  } while (0)

#define EXERCISE(type) \
  { \
    static type cells[3] = {-1, -77, -1}; \
    type *cell = &cells[1], operand = (type)seed, expected = 5; \
    SHOW(__atomic_fetch_add(cell, operand, __ATOMIC_SEQ_CST)); \
    SHOW(__atomic_fetch_sub(cell, operand >> 1, __ATOMIC_RELAXED)); \
    SHOW(__atomic_fetch_xor(cell, operand >> 2, __ATOMIC_ACQUIRE)); \
    SHOW(__atomic_fetch_and(cell, operand, __ATOMIC_RELEASE)); \
    SHOW(__atomic_fetch_or(cell, operand >> 3, __ATOMIC_ACQ_REL)); \
    SHOW(__atomic_fetch_nand(cell, operand, __ATOMIC_SEQ_CST)); \
    SHOW(__atomic_fetch_max(cell, operand, __ATOMIC_SEQ_CST)); \
    SHOW(__atomic_exchange_n(cell, (type)-3, __ATOMIC_SEQ_CST)); \
    SHOW(__atomic_compare_exchange_n(cell, &expected, operand, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)); \
    SHOW(__atomic_compare_exchange_n(cell, &expected, operand, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)); \
    __atomic_store_n(cell, expected, __ATOMIC_RELEASE); \
    SHOW(__atomic_load_n(cell, __ATOMIC_ACQUIRE)); \
  }

#define EVERY_WIDTH EXERCISE(signed char) EXERCISE(unsigned short) EXERCISE(int) EXERCISE(long)

__attribute__((noinline)) void baseline(long seed) { EVERY_WIDTH }
__attribute__((noinline)) EXTENDED void extended(long seed) { EVERY_WIDTH }

int main(void) {
  volatile long seed = 0x9abcdef1f2e3d4c5;
  baseline(seed);
  if (HAS_EXTENSION) extended(seed);
}
