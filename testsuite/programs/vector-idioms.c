// Loops of codecs, which clang vectorises on lanes wider than their results need, or on interleaved fields.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 256, ROOM = 16 * COUNT + 64 };
typedef uint8_t u8;
typedef int8_t i8;
typedef uint16_t u16;
typedef int16_t i16;

#define MIN(x, y) ((x) < (y) ? (x) : (y))
#define MAX(x, y) ((x) > (y) ? (x) : (y))
#define CLAMP(x, least, most) ({ __auto_type raised = __builtin_elementwise_max(x, (__typeof__(x))least); MIN(raised, most); })

// The name, the types of the output and the inputs, and the work for element `i`.
#define LOOPS(each) \
    each(average_up, u8, u8, out[i] = (a[i] + b[i] + 1) >> 1) \
    each(average_words, u16, u16, out[i] = (1 + a[i] + b[i]) >> 1) \
    each(average_down, u8, u8, out[i] = (a[i] + b[i]) >> 1) \
    each(average_signed, i16, i16, out[i] = (a[i] + b[i] + 1) >> 1) \
    each(average_signed_down, i8, i8, out[i] = (a[i] + b[i]) >> 1) \
    each(average_words_down, u16, u16, out[i] = (a[i] + b[i]) >> 1) \
    each(average_shorts_down, i16, i16, out[i] = (a[i] + b[i]) >> 1) \
    each(average_signed_bytes, i8, i8, out[i] = (a[i] + b[i] + 1) >> 1) \
    each(average_long, int, int, out[i] = ((int64_t)a[i] + b[i] + 1) >> 1) \
    each(average_long_down, int, int, out[i] = ((int64_t)a[i] + b[i]) >> 1) \
    each(average_unsigned_down, unsigned, unsigned, out[i] = ((uint64_t)a[i] + b[i]) >> 1) \
    each(blend, int, u8, out[i] = (a[i] ^ 255) * b[i] + (a[i] << 9 & 0x1f0f0) + (b[i] << 3 | a[i])) \
    each(count_equal, int, u8, out[i] = -(a[i] == b[i])) \
    each(at_least, float, float, out[i] = 3 * a[i] >= 2 ? 3 * a[i] : 2) \
    each(not_below, float, float, out[i] = 3 * a[i] <= -3 ? -3 : 3 * a[i]) \
    each(at_most, double, double, out[i] = 3 * a[i] >= 5 ? 5 : 3 * a[i]) \
    each(not_above_zero, float, float, out[i] = a[i] <= 0 ? a[i] : 0) \
    each(upper_signed, i16, i16, out[i] = a[i] * b[i] >> 16) \
    each(upper_unsigned, u16, u16, out[i] = (unsigned)a[i] * b[i] >> 16) \
    each(upper_mixed, i16, i16, out[i] = a[i] * (u16)b[i] >> 16) \
    each(long_product, int, i16, out[i] = a[i] * b[i] + (u16)a[i] * 40000u) \
    each(to_bytes, u8, int, out[i] = CLAMP(a[i] >> 22, 0, 255)) \
    each(to_signed_bytes, i8, i16, out[i] = CLAMP(a[i] >> 7, -128, 127)) \
    each(to_words, i16, int, out[i] = CLAMP(a[i] >> 15, -32768, 32767)) \
    each(to_unsigned_words, u16, int, out[i] = CLAMP(a[i] >> 14, 0, 65535)) \
    each(to_doublewords, int, int64_t, out[i] = CLAMP(a[i] >> 31, INT32_MIN, INT32_MAX)) \
    each(almost_bytes, u8, i16, out[i] = CLAMP(a[i] >> 6, 1, 255)) \
    each(filter, u8, u8, out[i] = CLAMP((a[i] - 5 * a[i + 1] + 20 * b[i] + 20 * b[i + 1] - 5 * a[i + 2] + 16) >> 5, 0, 255)) \
    each(weigh, int, u8, out[i] = ((a[i] * b[i] + 128) >> 8) + MIN(a[i] << 8, 40000) - MAX(a[i] - b[i], -7)) \
    each(square, int64_t, u8, out[i] = (int64_t)(a[i] - b[i]) * (a[i] - b[i])) \
    each(distance, int, u8, out[i] = abs(a[i] - b[i])) \
    each(signed_distance, int, i16, out[i] = abs(a[i] - b[i])) \
    each(small_factors, unsigned, unsigned, out[i] = a[i] * 7 + b[i] * 17) \
    each(greatest, float, float, out[i] = MAX(a[i], b[i])) \
    each(gray, u8, u8, out[i] = (77 * a[3 * i] + 150 * a[3 * i + 1] + 29 * a[3 * i + 2]) >> 8) \
    each(add_alpha, u8, u8, for (int j = 0; j < 4; j++) out[4 * i + j] = j < 3 ? a[3 * i + j] : b[i]) \
    each(drop_alpha, i16, int, for (int j = 0; j < 3; j++) out[3 * i + j] = a[4 * i + 2 - j] ^ a[4 * i + 3]) \
    each(sum_of_distances, int, u8, int sum = 0; for (int j = 0; j < 16; j++) sum += abs(a[j] - b[j]); *out++ = sum; a++) \
    each(sum_of_eight, int, u8, int sum = 0; for (int j = 0; j < 8; j++) sum += a[j]; *out = sum + (sum & 1 ? rand() : 0); a += 8, out++)

#define DEFINE(name, Out, In, ...) \
    __attribute__((noinline)) void name(Out *restrict out, const In *a, const In *b) { \
        _Pragma("clang loop unroll(disable) interleave(disable)") for (long i = 0; i < COUNT; i++) { __VA_ARGS__; } \
    }
LOOPS(DEFINE)

static _Alignas(16) u8 inputs[2][ROOM], output[ROOM];

static void report(const char *name) {
    unsigned hash = 0;
    for (int index = 0; index < ROOM; index++) hash = hash * 31 + output[index];
    printf("%s %x\n", name, hash);
    memset(output, 0, ROOM);
}

int main(void) {
    static const u8 edges[] = {0, 0xff, 0x7f, 0x80};
    for (int index = 0; index < 2 * ROOM; index++) inputs[index % 2][index / 2] = rand() % 2 ? rand() : edges[rand() % 4];
#define RUN(name, ...) name((void *)output, (void *)inputs[0], (void *)inputs[1]), report(#name);
    LOOPS(RUN)
}
