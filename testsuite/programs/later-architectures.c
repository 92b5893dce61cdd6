// Plain code for which later versions of AArch64 have instructions: copies and fills, ordered loads and stores, atomic
// pairs, counts and extremes, and arithmetic on halves. The peer carries out those that the processor lacks.
// cflags: -fno-math-errno
// aarch64: -march=armv8.9-a+fp16+memtag
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define OPAQUE __attribute__((noinline))

static void show(const char *name, const void *value, size_t size) {
    printf("%s ", name);
    while (size--) printf("%02x", ((const unsigned char *)value)[size]);
    printf("\n");
}

#define SHOW(expression) do { __typeof__(expression) value = expression; show(#expression, &value, sizeof value); } while (0)

_Alignas(64) unsigned char bytes[1024];

static void refill(void) {
    for (size_t at = 0; at < sizeof bytes; at++) bytes[at] = at * at * 37 + at * 101 + 13;
}

// The instructions change all their registers and the flags, so these use the operands again or pass one value twice.
OPAQUE size_t copy(char *to, char *from, size_t length) { return memcpy(to, from, length), to[1] + from[2] + length; }
OPAQUE char *move(char *to, char *from, size_t length) { return memmove(to, from, length); }
OPAQUE int fill(char *to, int byte, unsigned length) { return memset(to, byte, length), byte < 9 ? byte : length; }
OPAQUE void fill_with_length(char *to, size_t length) { memset(to, length, length); }
OPAQUE void fill_with_address(char *to, size_t length) { memset(to, (uintptr_t)to & 63, length); }
OPAQUE void clear(char *to, size_t length) { memset(to, 0, length); }
struct large { char bytes[400]; };
OPAQUE void assign(struct large *to, struct large *from) { *to = *from; }
OPAQUE void assign_to_itself(volatile struct large *it) { *it = *it; }
OPAQUE int by_value(struct large it) { return it.bytes[0] + it.bytes[399]; }

static void blocks(void) {
    char *start = (char *)bytes;
    for (size_t length = 0; length < 100; length = 3 * length + 1) {
        refill();
        SHOW(copy(start + 3, start + 500, length));
        SHOW(move(start + 52, start + 50, length) - start);
        SHOW(move(start + 100, start + 103, length) - start);
        SHOW(fill(start + 150, 0x1234 >> length % 16, length));
        fill_with_length(start + 200, length);
        fill_with_address(start + 250, length);
        clear(start + 300, length);
        show("blocks", bytes, 350);
    }
    assign((void *)start, (void *)(start + 401));
    assign_to_itself((void *)start);
    SHOW(by_value(*(struct large *)start));
    show("structure", bytes, 402);
}

#define ORDERED(type) \
    OPAQUE int64_t ordered_##type(type *p) { \
        int64_t sum = __atomic_load_n(p, __ATOMIC_ACQUIRE); \
        sum += __atomic_load_n(p + 3, __ATOMIC_ACQUIRE) ^ __atomic_load_n(p - 256 / sizeof *p, __ATOMIC_ACQUIRE); \
        sum += __atomic_load_n(p + 256 / sizeof *p, __ATOMIC_ACQUIRE) ^ __atomic_load_n(p + 1, __ATOMIC_SEQ_CST); \
        __atomic_store_n(p - 2, sum, __ATOMIC_RELEASE); \
        __atomic_store_n(p + 2, 0, __ATOMIC_SEQ_CST); \
        __atomic_store_n(p + 256 / sizeof *p, ~sum, __ATOMIC_RELEASE); \
        return sum + p[256 / sizeof *p]; \
    }
ORDERED(uint8_t) ORDERED(int8_t) ORDERED(uint16_t) ORDERED(int16_t) ORDERED(uint32_t) ORDERED(int32_t) ORDERED(int64_t)

OPAQUE uint64_t pairs(__uint128_t *p) {
    __atomic_store_n(p, __atomic_load_n(p + 1, __ATOMIC_RELAXED) + 1, __ATOMIC_RELAXED);
    __atomic_store_n(p + 1, __atomic_load_n(p + 2, __ATOMIC_ACQUIRE) << 9, __ATOMIC_RELEASE);
    __atomic_store_n(p + 2, __atomic_load_n(p, __ATOMIC_SEQ_CST) >> 70, __ATOMIC_SEQ_CST);
    __atomic_store_n(p + 3, 0, __ATOMIC_RELAXED);
    __atomic_load_n(p + 4, __ATOMIC_ACQUIRE);
    return __atomic_load_n(p + 4, __ATOMIC_RELAXED) ^ __atomic_load_n(p + 5, __ATOMIC_RELAXED) >> 64;
}

static void atomics(void) {
    refill();
    void *middle = bytes + 512;
    SHOW(ordered_uint8_t(middle)); SHOW(ordered_int8_t(middle)); SHOW(ordered_uint16_t(middle));
    SHOW(ordered_int16_t(middle)); SHOW(ordered_uint32_t(middle)); SHOW(ordered_int32_t(middle));
    SHOW(ordered_int64_t(middle)); SHOW(pairs(middle));
    show("atomics", bytes + 480, 128);
}

#define MIN __builtin_elementwise_min
#define MAX __builtin_elementwise_max
#define SEQUENCES(S, U) \
    OPAQUE void sequences_##S(S a, S b) { \
        S results[] = { \
            MIN(a, b), MAX(a, b), MIN((U)a, (U)b), MAX((U)a, (U)b), MIN(a, (S)-128), MAX(a, (S)127), MAX(a, (S)-1), \
            MIN(a, (S)128), MIN((U)a, (U)255), MAX((U)a, (U)200), MAX((U)a, (U)256), MIN((U)a, (U)-2), \
            __builtin_elementwise_abs(a), __builtin_popcountg((U)a), __builtin_ctzg((U)a, 8 * (int)sizeof a), \
        }; \
        show(#S, results, sizeof results); \
    }
SEQUENCES(int16_t, uint16_t) SEQUENCES(int32_t, uint32_t) SEQUENCES(int64_t, uint64_t)

static void sequences(void) {
    static const int64_t EDGES[] = {0, 1, -1, 130, -129, 0x8000, INT32_MIN, 0x700000000, INT64_MIN, INT64_MAX};
    for (int a = 0; a < 10; a++) {
        int64_t b = EDGES[(3 * a + 2) % 10];
        sequences_int16_t(EDGES[a], b), sequences_int32_t(EDGES[a], b), sequences_int64_t(EDGES[a], b);
    }
}

#ifdef __aarch64__
#include <arm_acle.h>

typedef _Float16 half;
typedef half half4 __attribute__((vector_size(8)));
typedef half half8 __attribute__((vector_size(16)));
#define EACH(name) __builtin_elementwise_##name
#define HALVES(T) \
    OPAQUE void halves_##T(const T *p) { \
        T a = p[0], b = p[1], c = p[2]; \
        T results[] = { \
            a + b, a - b, a * b, a / b, -a, a * b + c, EACH(fma)(a, b, c), EACH(abs)(a), EACH(sqrt)(EACH(abs)(a)), \
            EACH(floor)(a), EACH(ceil)(a), EACH(trunc)(a), EACH(rint)(a), EACH(nearbyint)(a), EACH(round)(a), \
            EACH(roundeven)(a), EACH(minnum)(a, b), EACH(maxnum)(a, b), EACH(minimum)(a, b), EACH(maximum)(a, b), \
        }; \
        show(#T, results, sizeof results); \
    }
HALVES(half) HALVES(half4) HALVES(half8)

// llc gives the end of the block where the ACLE says its start, so `quality/aarch64/extensions.ll` checks the result.
OPAQUE void fill_and_tag(char *to, size_t length) { __arm_mops_memset_tag(to, 0x5a, length); }

static void only_here(void) {
    _Alignas(16) half numbers[32];
    for (int at = 0; at < 32; at++) numbers[at] = (at * at % 23 - 10.5f) / (at % 3 + 1);
    for (int at = 0; at < 8; at++) halves_half(numbers + at);
    halves_half4((void *)numbers), halves_half8((void *)numbers);
    fill_and_tag((char *)bytes + 16, 32);
    show("tagged", bytes, 64);
}
#else
static void only_here(void) {}
#endif

int main(void) {
    blocks();
    atomics();
    sequences();
    only_here();
}
