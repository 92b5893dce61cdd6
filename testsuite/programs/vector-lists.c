// Catches members of NEON's lists in the wrong registers: when they repeat, change places, outlive the instruction or a
// call, or are too many for the registers. Also multiplies by halfword lanes, which only v0 to v15 can supply.
#include <stdio.h>
#ifdef __aarch64__
#include <arm_neon.h>
#define NI __attribute__((noinline))
static uint8_t in[512], out[512];

NI static void show(const char *name) {
  unsigned hash = 0;
  for (int i = 0; i < 512; i++) hash = hash * 31 + out[i];
  printf("%s %08x\n", name, hash);
}

NI void shuffled(void) {
  uint8x16x3_t v = vld3q_u8(in);
  vst3q_u8(out, ((uint8x16x3_t){{v.val[2], v.val[0], v.val[1]}}));
  vst4q_u8(out + 48, ((uint8x16x4_t){{v.val[1], v.val[1], v.val[2], v.val[1]}}));
  vst2q_u8(out + 112, ((uint8x16x2_t){{vdupq_n_u8(0), v.val[0]}}));
  show("shuffled");
  vst1q_u8_x3(out, v);
}

NI void lanes(int n) {
  uint16x8x4_t first = vld4q_dup_u16((uint16_t *)in), v = first;
  uint32x2x2_t pair = vld2_u32((uint32_t *)in);
  for (int i = 0; i < n; i++) {
    v = vld4q_lane_u16((uint16_t *)in + i, v, 3);
    v = (uint16x8x4_t){{v.val[1], v.val[0], vaddq_u16(v.val[2], first.val[3]), v.val[3]}};
    pair = vld2_lane_u32((uint32_t *)in + i, pair, 1);
    vst4q_lane_u16((uint16_t *)out + 4 * i + 128, v, 3);
  }
  vst4q_u16((uint16_t *)out, v);
  vst4q_u16((uint16_t *)out + 32, vld4q_lane_u16((uint16_t *)in + 9, first, 0));
  vst1q_u16_x4((uint16_t *)out + 64, first);
  vst2_u32((uint32_t *)out + 48, pair);
}

// Nine tables of four vectors are live throughout the loop.
NI void tables(int n) {
#define TABLE(k) uint8x16x4_t t##k = vld1q_u8_x4(in + 37 * k);
#define STEP(k) x = vqtbx4q_u8(x, t##k, vshrq_n_u8(x, 1)) + vqtbl2q_u8(((uint8x16x2_t){{t##k.val[3], x}}), x & 31);
#define EACH(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8)
  EACH(TABLE)
  for (int i = 0; i < n; i++) {
    uint8x16_t x = vld1q_u8(in + i);
    EACH(STEP)
    vst1q_u8(out + 16 * i, x);
  }
}

// Twenty vectors supply a lane in each trip.
NI void factors(int n) {
#define FACTOR(k) int16x8_t f##k = vld1q_s16((int16_t *)in + 5 * k), g##k = f##k + 3;
#define MULTIPLY(k) x = vmulq_laneq_s16(x, f##k, k % 8) + vqrdmulhq_laneq_s16(x, g##k, 7 - k % 8) + f##k;
  EACH(FACTOR) FACTOR(9)
  for (int i = 0; i < n; i++) {
    int16x8_t x = vld1q_s16((int16_t *)in + i);
    EACH(MULTIPLY) MULTIPLY(9)
    vst1q_s16((int16_t *)out + 8 * i, x);
  }
}

int main(void) {
  for (int i = 0; i < 512; i++) in[i] = i * i / 3 + 7 * i;
  shuffled(), show("kept");
  lanes(5), show("lanes");
  tables(20), show("tables");
  factors(20), show("factors");
  return 0;
}
#else
int main(void) { return puts("no lists") < 0; }
#endif
