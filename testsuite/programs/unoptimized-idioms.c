// What the optimiser turns into other code: loops, switches, recursion and calls of the library.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

static volatile int zero;
static uint64_t hash;

static void note(uint64_t number) { hash = (hash ^ number ^ hash >> 31) * 0x9e3779b97f4a7c15; }

static void report(const char *name, const void *bytes, size_t count) {
    for (size_t n = 0; n < count; n++) note(((const unsigned char *)bytes)[n]);
    printf("%s %llx\n", name, (unsigned long long)hash);
}

APART void fill_up(int *to, int count) { for (int n = 0; n < count; n++) to[n] = -1; }
APART void fill_down(short *to, int last) { for (int n = last; n >= 0; n--) to[n] = 0; }
APART char *fill_between(char *to, char *end, char byte) { while (to != end) *to++ = byte; return to; }
APART void copy_apart(long *restrict to, const long *from, size_t count) { while (count--) to[count] = from[count]; }
APART void copy_near(char *to, const char *from, int count) { for (int n = 0; n < count; n++) to[n] = from[n]; }

// The counter passes its bound, wraps, and ends the loop only on a later lap.
APART unsigned lap(uint8_t start, uint8_t bound) {
    unsigned sum = 1;
    for (uint8_t n = start; n != bound; n += 3) sum = 5 * sum + n;
    return sum;
}

APART void total(int *sum, const int *terms, int count) { for (int n = 0; n < count; n++) *sum += terms[n]; }

APART long total_if_any(const long *weight, const char *flags, int count) {
    long sum = 0;
    for (int n = 0; n < count; n++)
        if (flags[n]) sum += *weight;
    return sum;
}

APART int retype(int *as_int, float *as_float) {
    *as_int = 1;
    *as_float = 2.0f;
    int bits;
    memcpy(&bits, as_int, sizeof bits);
    return bits;
}

// A pointer that is kept as a distance from itself leads out of its own object.
APART int through_a_distance(void) {
    int target = 1;
    intptr_t distance = (intptr_t)&target - (intptr_t)&distance + zero;
    *(int *)((intptr_t)&distance + distance) = 2;
    return target;
}

APART const char *name_of(int day) {
    switch (day) {
    case -1: return "eve";
    case 0: return "first";
    case 1: return "second";
    case 3: return "fourth";
    default: return "other";
    }
}

APART double weight_of(signed char kind, int *rank) {
    int found = 9;
    double weight = 0.5;
    switch (kind) {
    case 124: found = -3; weight = 1; break;
    case 125: found = 300; weight = 8; break;
    case 126: found = 4; weight = -2; break;
    case 127: found = -70; weight = 3; break;
    }
    *rank = found;
    return weight;
}

static unsigned divisor(unsigned a, unsigned b) { return b ? divisor(b, a % b) : a; }
APART static int scaled(int x, int factor, int ignored) { return x * factor; }

int main(void) {
    for (int count = zero; count < 12; count++) {
        union { long longs[16]; int ints[32]; short shorts[64]; char chars[128]; } block;
        long other[16];
        for (int n = 0; n < 128; n++) block.chars[n] = 7 * n;
        copy_apart(other, block.longs, count);
        report("copy", other, count * sizeof *other);
        total(&block.ints[3], block.ints + 16, count & 1);
        copy_near(block.chars + 1, block.chars, count);
        note(fill_between(block.chars + 20, block.chars + 20 + count, count) - block.chars);
        fill_down(block.shorts + 20, count - 1);
        fill_up(block.ints + 18, count);
        int terms[12] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
        total(&terms[2], terms, count);
        note(terms[2] + lap(count, 200) + divisor(84 * count, 360) + scaled(count, 3, count));
        report("block", &block, sizeof block);
    }
    void *memory = malloc(sizeof(int));
    printf("%ld %x %d\n", total_if_any(0, "\0\0\0", 3), retype(memory, memory), through_a_distance());
    for (int day = zero - 2; day < 5; day++) printf("%s\n", name_of(day));
    for (int kind = 122 + zero; kind < 130; kind++) {
        int rank;
        double weight = weight_of(kind, &rank);
        printf("%g %d\n", weight, rank);
    }
    char text[8];
    printf("%zu %d %d %s\n", strlen("ab\0c"), memcmp("ab\0c", "ab\0d", 4) < 0, strncmp("ab\0c", "ab\0d", 4), strcpy(text, "copy"));
    printf("%c", 'x');
    printf("y");
    printf("\n");
    printf("100%%\n");
    fprintf(stdout, "plain ");
    printf("line\n");
}
