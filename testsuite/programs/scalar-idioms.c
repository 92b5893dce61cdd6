// cflags: -fmath-errno
// Operations that have a faster form: library calls, divisions, products, carries, compares and adjacent stores.
#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define OPAQUE __attribute__((noinline))
#define LENGTHS(each) each(1) each(2) each(3) each(4) each(7) each(8) each(11) each(16) each(23) each(32) each(33)

OPAQUE void compare(const char *left, const char *right) {
#define EQUAL(length) putchar('0' + !memcmp(left, right, length));
#define ORDER(length) { int order = memcmp(left, right, length); putchar("<=>"[1 + (order > 0) - (order < 0)]); }
    LENGTHS(EQUAL)
    fflush(stdout);
    LENGTHS(ORDER)
    putchar('\n');
}

OPAQUE void roots(double value) {
    errno = 0;
    double root = sqrt(value) + sqrtf(value);
    printf("%g %d\n", fabs(root), errno == EDOM);
}

OPAQUE void arithmetic(int64_t left, int64_t right) {
    uint64_t first = left, second = right;
    printf("%ld %ld %lu %lu ", left / right, left % right, first % second, first / second);
    printf("%u %d ", (uint32_t)first % (uint32_t)(second | 1), (int32_t)left / (int32_t)(right & 0xfff | 2));
    printf("%lu %lu %lu %lu ", first * 24, second + first * -2, first * 40 + second, first * 0x8000000000000000);
    unsigned __int128 wide = ((unsigned __int128)first << 64 | second) + ((unsigned __int128)second << 64 | first);
    printf("%lu %lu %lu ", (uint64_t)(wide >> 64), first + (second < first), first - second - (first < 77));
    printf("%d%d%d\n", left == (int32_t)left, (first & 0xffffffff) > 0x80000000, !(first & 0xfffffff0));
}

struct Packet {
    uint8_t bytes[4];
    int16_t halves[2];
    int32_t words[2];
    int64_t longs[2];
};

OPAQUE void reset(struct Packet *packet, volatile uint8_t *alias, uint8_t value) {
    packet->bytes[1] = 0x81, packet->halves[1] = -2, packet->bytes[0] = 2, packet->halves[0] = 5;
    packet->bytes[2] = 3, *alias = value, packet->bytes[3] = 4;
    packet->longs[0] = 0, packet->words[0] = -9, packet->words[1] = -1, packet->longs[1] = 0;
}

int main(void) {
    for (int position = 0; position < 35; position += 2) {
        char left[40] = "the quick brown fox jumps over the dog", right[40];
        strcpy(right, left);
        right[position] += position & 2 ? 0x80 : -1;
        compare(left, right);
    }
    static const volatile double squares[] = {2, 0, -0.0, -1, INFINITY, NAN};
    for (int index = 0; index < 6; index++) roots(squares[index]);
    static const volatile int64_t edges[] = {1, 7, -3, INT32_MAX, 1ll << 31, INT32_MIN, UINT32_MAX, 1ll << 32, INT64_MAX};
    for (int pair = 0; pair < 81; pair++) arithmetic(edges[pair / 9], edges[pair % 9]);
    struct Packet packet;
    reset(&packet, packet.bytes + 2, 0x55);
    for (size_t index = 0; index < sizeof packet; index++) printf("%02x", ((uint8_t *)&packet)[index]);
    putchar('\n');
}
