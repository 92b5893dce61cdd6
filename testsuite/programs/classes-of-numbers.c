// At -O0 one template serves a whole class of constants or offsets. Catches code that is right only for some of a class.
#include <stdint.h>
#include <stdio.h>

static uint64_t hash;

static __attribute__((noinline)) void mix(uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15u;
  hash ^= hash >> 29;
}

#define NUMBERS(X) \
  X(1) X(2) X(3) X(5) X(9) X(28) X(29) X(30) X(31) X(122) X(123) X(124) X(127) X(128) X(129) X(4092) X(4093) X(4094) \
  X(4097) X(0x7ff0) X(0x10000) X(0x7fedcba8) X(0x7fedcba9) X(0x7fedcbaa) X(0x7ffffffe)

#define OPERATE(U, S, k) { \
  U u = x, result; \
  S s = x, signed_result; \
  mix((U)(u + (U)k)), mix((U)(u - (U)k)), mix((U)(1u * u * (U)k)); \
  mix(u & (U)k), mix(u | (U)k), mix(u ^ (U)k); \
  mix((U)(1u * u << k % (8 * sizeof u))), mix(u >> k % (8 * sizeof u)), mix(s >> k % (8 * sizeof u)); \
  mix(u < (U)k), mix(u <= (U)k), mix(u > (U)k), mix(s < (S)k), mix(s >= (S)k), mix(s > (S)k), mix(u != (U)k); \
  if (u <= (U)k) mix(1); \
  if (s > (S)k) mix(2); \
  mix(__builtin_add_overflow(u, (U)k, &result)), mix(result); \
  mix(__builtin_sub_overflow(u, (U)k, &result)), mix(result); \
  mix(__builtin_add_overflow(s, (S)k, &signed_result)), mix(signed_result); \
  mix(__builtin_sub_overflow(s, (S)k, &signed_result)), mix(signed_result); \
  u = (U)k; \
  mix(u); \
}

#define DEFINE(k) static void operate_##k(uint64_t x) { \
  OPERATE(uint8_t, int8_t, k) OPERATE(uint16_t, int16_t, k) OPERATE(uint32_t, int32_t, k) OPERATE(uint64_t, int64_t, k) \
}
NUMBERS(DEFINE)

#define INDICES(X) X(0) X(1) X(15) X(16) X(255) X(256) X(4000) X(4001) X(4002) X(4095) X(4096) X(5000)

#define ACCESS(index) \
  through->whole[index] += index + 1, mix(through->whole[index]); \
  through->odd[index] = index + 2, mix(through->odd[index]); \
  local.whole[index] = index + 3, local.odd[index] = index + 4, mix(local.whole[index] + local.odd[index]);

// The odd elements lie at offsets that are no multiple of their size.
#define DEFINE_ACCESSES(T) static void access_##T(void) { \
  static struct __attribute__((packed, aligned(8))) table { T whole[5001]; char gap; T odd[5001]; } global; \
  struct table local, *through = &global; \
  INDICES(ACCESS) \
  for (int i = 0; i < 5001; i++) mix(global.whole[i]), mix(global.odd[i]); \
}
#define TYPES(X) X(int8_t) X(uint16_t) X(int32_t) X(uint64_t) X(float) X(double)
TYPES(DEFINE_ACCESSES)

int main(void) {
#define RUN(k) \
  for (int near = -1; near <= 1; near++) { \
    operate_##k(k + near), operate_##k(near - (int64_t)k); \
    operate_##k(INT32_MAX - (int64_t)k + near), operate_##k((uint64_t)INT64_MIN + k + near), operate_##k(hash); \
  } \
  printf(#k " %016lx\n", hash);
  NUMBERS(RUN)
#define RUN_ACCESSES(T) access_##T(), printf(#T " %016lx\n", hash);
  TYPES(RUN_ACCESSES)
}
