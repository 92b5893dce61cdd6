// Counters that one instruction steps and tests, sums of truths, selects that become branches, and shared endings.
#include <stdint.h>
#include <stdio.h>

#define OPAQUE __attribute__((noinline))
typedef uint64_t u64;
typedef uint32_t u32;
typedef uint16_t Words __attribute__((vector_size(16)));
typedef uint8_t Bytes __attribute__((vector_size(16)));

static u64 trail;
OPAQUE void note(u64 event) { trail = trail * 31 + event; }

#define COUNTER(name, step, test) \
    OPAQUE void name##32(u32 *count) { int32_t old = *count, new = *count += step; if (test) note(__LINE__); } \
    OPAQUE void name##64(u64 *count) { int64_t old = *count, new = *count += step; if (test) note(__LINE__); }
COUNTER(last, -1, old <= 1)
COUNTER(more, -1, old > 1)
COUNTER(least, -3, old >= 3)
COUNTER(zero, 1, new == 0)
COUNTER(negative, -7, new < 0)
COUNTER(positive, 5, new > 0)
COUNTER(rising, 1, old > -2)
COUNTER(unrelated, -1, old < 7)
COUNTER(without_sign, -2, (u64)old < 2)
OPAQUE void read_after_step(u32 *count, u32 *alias) {
    u32 left = --*count, seen = *alias;
    if (left == 0) note(seen);
    else note(~seen);
}

#define TRUTHS(name, Sum, Operand) \
    OPAQUE Sum name##_zero(Sum sum, Operand a) { return sum + (a == 0); } \
    OPAQUE Sum name##_other(Sum sum, Operand a) { return sum + (a != 0); } \
    OPAQUE Sum name##_above(Sum sum, Operand a, Operand b) { return sum + (a > b); } \
    void name(u64 a, u64 b) { note(name##_zero(b, a)), note(name##_other(b, a)), note(name##_above(-1, a, b)); }
TRUTHS(narrow, u32, u32)
TRUTHS(of_wide, u32, u64)
TRUTHS(to_wide, u64, u32)
TRUTHS(wide, u64, u64)

OPAQUE u64 likely(u64 a, u64 b) { return __builtin_expect(a < b, 1) ? a + 1 : b; }
OPAQUE u32 unlikely(u32 a, u32 b) { return __builtin_expect(a == b, 0) ? 7 : b; }
OPAQUE double by_integer(u64 a, double x, double y) { return a & 1 ? x : y; }
OPAQUE float by_surprise(u64 a, float x, float y) { return __builtin_unpredictable(a & 2) ? x : y; }
OPAQUE double guarded(double x, double y) {
    double quotient = x / y;
    return y > 0 ? quotient : 1;
}
OPAQUE void shifted_out(u64 a) {
    if ((int32_t)a >> 9) note((int32_t)a >> 9);
    if (a << 33) note(a << 33);
}

#define ENDING(first) note(first), note(a), note(b), note(a ^ b), note(5), note(6)
OPAQUE void endings(u64 a, u64 b) {
    switch ((a + b) % 7) {
    case 0: ENDING(1); break;
    case 1: trail++, ENDING(1); break;
    case 2: printf("!"), ENDING(2); break;
    case 3: trail ^= b, note(5), note(6); break;
    case 4: trail += a < b, note(6); break;
    }
    trail += 3;
}

OPAQUE Words pairs(Words a, Words b) { return __builtin_shufflevector(a, b, 0, 4, 8, 12, 1, 5, 9, 13); }
OPAQUE Words singles(Words a, Words b) { return __builtin_shufflevector(a, b, 7, 9, 2, 8, 6, 15, 3, 14); }
OPAQUE Bytes doubled(Bytes a, Bytes b) { return __builtin_shufflevector(a, b, 3, 3, 17, 17, 2, 2, 16, 16, 0, 0, 19, 19, 1, 1, 18, 18); }

typedef double Doubles __attribute__((vector_size(16)));
OPAQUE Doubles gathered(const double *p, long stride) { return (Doubles){p[0], p[stride]}; }
OPAQUE Doubles with_upper(Doubles v, double x) { return v[1] = x * v[1] - v[0] * v[0], v; }
OPAQUE void scattered(double *p, long stride, Doubles v) { p[0] = v[0], p[stride] = v[1]; }

#define TURNED(name, T, rotate) \
    OPAQUE T name(T a, T b) { return ((a ^ rotate(b, 7)) & rotate(a + b, 9)) + (b | rotate(a, 19)); }
TURNED(turned, u32, __builtin_rotateright32)
TURNED(turned_wide, u64, __builtin_rotateleft64)

int main(void) {
    static const volatile u64 edges[] = {0, 1, 2, 3, 6, 7, -1, -2, -5, INT32_MAX, INT32_MIN, 1ul << 32, INT64_MAX, INT64_MIN};
    for (int pair = 0; pair < 196; pair++) {
        u64 a = edges[pair / 14], b = edges[pair % 14], big;
        u32 small;
#define STEP(name) small = a, big = b, name##32(&small), name##64(&big), note(small), note(big)
        STEP(last), STEP(more), STEP(least), STEP(zero), STEP(negative), STEP(positive), STEP(rising);
        STEP(unrelated), STEP(without_sign);
        small = a, read_after_step(&small, &small);
        narrow(a, b), of_wide(a, b), to_wide(a, b), wide(a, b), shifted_out(a), endings(a, b);
        note(likely(a, b)), note(unlikely(a, b)), note(turned(a + 77, b)), note(turned_wide(a + 77, b));
        printf("%lx %g %g %g\n", trail, by_integer(a, a, b), by_surprise(a, a, b), guarded(a, (int64_t)b));
    }
    double table[] = {1, 2, 3, 4, 5};
    scattered(table + 1, 3, with_upper(gathered(table + 2, -1), 0.5));
    printf("%g %g\n", table[1], table[4]);
    Words first = {1, 2, 3, 4, 5, 6, 7, 8}, second = first * 771 + (uint16_t)trail;
    Words mixed[] = {pairs(first, second), singles(first, second), (Words)doubled((Bytes)first, (Bytes)second)};
    for (int lane = 0; lane < 24; lane++) printf("%x ", mixed[lane / 8][lane % 8]);
}
