// Several operations that one instruction can do: bytes moved as a word, results with their carries, and bit tests.
#include <stdint.h>
#include <stdio.h>

#define OPAQUE __attribute__((noinline))
typedef uint8_t u8;
typedef uint64_t u64;
typedef unsigned __int128 u128;

OPAQUE unsigned read_big(const u8 *p) { return (unsigned)p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3]; }
OPAQUE unsigned read_short(const u8 *p) { return p[3] << 8 | p[4]; }
OPAQUE unsigned read_scattered(const u8 *p) { return (unsigned)p[0] << 24 | p[2] << 16 | p[1] << 8 | p[3]; }
OPAQUE u64 read_long(const u8 *p) {
    u64 word = 0;
    for (int index = 0; index < 8; index++) word = word << 8 | p[index];
    return word;
}
OPAQUE unsigned read_around_store(const u8 *p, u8 *alias) {
    unsigned high = p[0];
    *alias += 1;
    return high << 8 | p[1];
}

#define BYTES(count, work) _Pragma("clang loop vectorize(disable)") for (int index = 0; index < count; index++) work
OPAQUE void write_big(u8 *p, u64 word) { BYTES(8, p[index] = word >> (56 - 8 * index)); }
OPAQUE void write_three(u8 *p, int word) { BYTES(3, p[index] = word >> (16 - 8 * index)); }
OPAQUE void write_little(u8 *p, int64_t word) { BYTES(6, p[index] = word >> (4 + 8 * index)); }
OPAQUE void write_signs(u8 *p, int word) { p[0] = word >> 20, p[1] = word >> 28; }

struct __attribute__((packed)) Flags {
    unsigned low : 7, middle : 9, high : 8;
};
OPAQUE int fields(const struct Flags *a, const struct Flags *b) { return a->low * 1000 + b->high; }
OPAQUE u64 upper_parts(const u64 *a, const unsigned *b, const uint16_t *c) {
    return (*a >> 32) + (b[0] >> 16) * (b[1] >> 24) + (*c >> 8) * (b[2] >> 8 & 0xff) - (b[3] >> 16 & 0xff);
}
OPAQUE int count_below(int total, u8 limit, const u8 *p) { return total + (limit < *p); }

OPAQUE u64 fold(u64 a, u64 b) { return (u128)a * b ^ (u128)a * b >> 64; }
OPAQUE u128 signed_product(int64_t a, int64_t b) { return (__int128)a * b; }
OPAQUE u128 accumulate(u64 a, u64 b, u128 total) { return (u128)a * b + total + a; }
OPAQUE u128 difference(u128 a, u128 b) { return a - b; }
OPAQUE u64 distance(u64 a, u64 b) { return a > b ? a - b : b - a; }

#define CHECKED(name, Type, operation, second) \
    OPAQUE u64 name(Type a, Type b) { \
        Type result; \
        if (__builtin_##operation##_overflow(a, second, &result)) return putchar('!'); \
        return result; \
    }
CHECKED(add, u64, add, b) CHECKED(add_signed, int, add, b) CHECKED(increment, unsigned, add, 1)
CHECKED(step, int64_t, add, 100) CHECKED(subtract, int, sub, b) CHECKED(subtract_long, int64_t, sub, b)
CHECKED(multiply, unsigned, mul, b) CHECKED(multiply_long, u64, mul, b) CHECKED(multiply_signed, int64_t, mul, b)

OPAQUE void bits(u64 a, unsigned b) {
    printf("%d%d", __builtin_popcountll(a) == 1, __builtin_popcount(b) > 1);
    printf("%d%d ", __builtin_popcount(b) != 1, __builtin_popcountll(a) < 2);
    printf("%lx %lx %lx ", a | 1ul << (b & 63), a & ~(1ul << (b >> 1 & 63)), a >> (b & 31));
    printf("%d %d %d\n", 31 - __builtin_clz(b | 1), 63 - __builtin_clzll(a | 1), __builtin_ctzll(a | 1ul << 63));
}

OPAQUE int multiples(u64 a) {
    return (a % 10 == 0) + 2 * ((int64_t)a % 12 != 0) + 4 * ((int)a % 7 == 0) + 8 * ((unsigned)a % 3 != 0) + 16 * ((int)a % 6 == 0);
}

OPAQUE double take_product(double total, double a, double b) { return total - a * b; }

int main(void) {
    _Alignas(8) u8 bytes[16] = {0x81, 2, 0xf3, 4, 0x95, 6, 7, 0xe8, 9, 10, 0xab, 12, 13, 14, 15, 16};
    printf("%x %x %x %lx ", read_big(bytes), read_short(bytes), read_scattered(bytes), read_long(bytes));
    printf("%x ", read_around_store(bytes, bytes));
    printf("%d %lx ", fields((void *)bytes, (void *)(bytes + 5)), upper_parts((void *)bytes, (void *)bytes, (void *)bytes));
    printf("%d%d%d %g\n", count_below(0, 1, bytes + 1), count_below(0, 2, bytes + 1), count_below(0, 3, bytes + 1), take_product(1, 2, 3));
    write_big(bytes, 0x8102030405060708), write_three(bytes + 8, 0x778899aa);
    write_little(bytes + 9, -0x123456789abcdef), write_signs(bytes + 14, 0x87654321);
    printf("%lx %lx\n", read_long(bytes), read_long(bytes + 8));

    static const volatile u64 edges[] = {0, 1, 6, 420, -420, -1, INT32_MAX, INT32_MIN, INT32_MIN + 2, UINT32_MAX, INT64_MAX, INT64_MIN, -6};
    for (int pair = 0; pair < 169; pair++) {
        u64 a = edges[pair / 13], b = edges[pair % 13];
        u128 wide[] = {signed_product(a, b), accumulate(a, b, (u128)b << 64 | a), difference((u128)a << 64 | b, (u128)b << 64 | a)};
        for (int index = 0; index < 3; index++) printf("%lx:%lx ", (u64)(wide[index] >> 64), (u64)wide[index]);
        u64 sums = add(a, b);
        sums = sums * 3 + add_signed(a, b), sums = sums * 3 + increment(a, b), sums = sums * 3 + step(a, b);
        sums = sums * 3 + subtract(a, b), sums = sums * 3 + subtract_long(a, b), sums = sums * 3 + multiply(a, b);
        sums = sums * 3 + multiply_long(a, b), sums = sums * 3 + multiply_signed(a, b);
        printf("%lx %lx %lx %d ", sums, fold(a, b), distance(a, b), multiples(a + b));
        bits(a, b);
    }
}
