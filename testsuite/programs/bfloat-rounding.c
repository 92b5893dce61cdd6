// Catches conversions to bfloat that round twice. Each value lies just beside a tie, where that shows.
#include <stdio.h>
#include <string.h>
#define SHOW(T, value) do { volatile T exact = value; __bf16 b = exact; unsigned short bits; memcpy(&bits, &b, 2); printf("%04x\n", bits); } while (0)

int main(void) {
  SHOW(float, 0x1.01p0f); SHOW(float, 0x1.03p0f); SHOW(float, 0x1.010002p0f); SHOW(float, 0x1.ffp127f); SHOW(float, __builtin_nanf(""));
  SHOW(double, 0x1.0100000001p0); SHOW(double, -0x1.02ffffffffp0); SHOW(double, 1e300); SHOW(double, 0x1.00000001p-134);
  SHOW(long double, 0x1.010000000000001p0L);
  SHOW(int, 0); SHOW(signed char, -3); SHOW(int, 0x40400001); SHOW(long, -0x4040000000000001); SHOW(long, -0x7fffffffffffffff - 1);
  SHOW(unsigned long, 0x817fffffffffffff); SHOW(unsigned long, 0x8080000000000000); SHOW(__int128, ((__int128)0x101 << 100) + 1);
}
