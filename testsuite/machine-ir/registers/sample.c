// Uses what version 1 wrote in other ways: lists of vectors, and the x87 stack.
#include <stdio.h>
#ifdef __aarch64__
#include <arm_neon.h>
#define EXPECTED 1542
static __attribute__((noinline)) long compute(const void *text) {
  uint8_t out[64];
  uint8x16x3_t three = vld3q_u8(text);
  uint16x4x2_t two = vld2_lane_u16(text, vld2_dup_u16(text), 1);
  vst1q_u8_x3(out, three);
  vst2_lane_u16((uint16_t *)out + 24, two, 1);
  uint8x16_t index = vandq_u8(three.val[1], vdupq_n_u8(63));
  uint8x16_t found = vqtbx3q_u8(vqtbl2q_u8(vld1q_u8_x2(out), index), three, vshrq_n_u8(index, 1));
  return vaddlvq_u8(found) + out[49] + out[51];
}
#else
#define EXPECTED 93430
static __attribute__((noinline)) long double third(long double x) { return x / 3; }
static __attribute__((noinline)) long compute(const char *text) {
  long double a = text[0], b = text[1], root = __builtin_sqrtl(a * b + third(a - b));
  return root < b ? root * 1000 : (double)root * 100;
}
#endif
const char *volatile text = "The quick brown fox jumps over the lazy dog, and then it sleeps.";
int main(void) { return printf("off by %ld\n", compute(text) - EXPECTED) < 0; }
