// Calls each generated function on edge values, and prints a hash of all that it wrote.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "../../emulator/aarch64.c"

enum { FINITE_START = 1024, OUTPUT_BYTES = 512, MEMORY_START = 128, ROUNDS = 96 };

extern const struct trial {
    const char *name;
    void (*function)(const void *input, void *output);
} trials[];

// Of 1, 2, 4 and 8 bytes: the ends of the integers, shift counts, then floats (halves, infinities, NaNs and limits).
static const uint64_t EDGES[4][20] = {
    {0, 1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 63, 64, 0x7f, 0x80, 0x81, 0xf8, 0xfe, 0xff},
    {0, 1, 7, 15, 16, 0xff, 0x100, 0x7fff, 0x8000, 0x8001, 0xfff0, 0xffff, 0x3800, 0x3c00, 0xbe00, 0x4100, 0x7bff,
     0x7c00, 0xfc00, 0x7d00},
    {0, 1, 31, 32, 0xffff, 0x7fffffff, 0x80000000, 0x80000001, 0xffffffe1, 0xffffffff, 0x3f000000, 0x3f800000,
     0xbfc00000, 0x40200000, 0x4f000000, 0xcf000001, 0x5f800000, 0x7f800000, 0xff800000, 0x7fa00000},
    {0, 1, 5, 63, 64, 0xffffffff, INT64_MAX, INT64_MIN, -63, -1, 0x3fe0000000000000, 0x3ff0000000000000,
     0xbff8000000000000, 0x4004000000000000, 0x41e0000000000000, 0x43e0000000000000, 0xc3e0000000000001,
     0x7ff0000000000000, 0xfff0000000000000, 0x7ff4000000000000},
};

static uint64_t next(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return state ^ state >> 29;
}

static _Alignas(64) unsigned char inputs[ROUNDS][2 * FINITE_START], memory[OUTPUT_BYTES];
static _Alignas(64) uint64_t output[OUTPUT_BYTES / 8];

int main(void) {
    // After a crash, the last line shows where it was.
    setbuf(stdout, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        int size = round % 4;
        for (size_t at = 0; at < sizeof inputs[0]; at += 1 << size) {
            uint64_t bits = round >= ROUNDS - 16 ? next() : EDGES[size][(next() >> 20) % 20];
            memcpy(&inputs[round][at], &bits, 1 << size);
        }
        // A float of any width is finite unless these bits of its last byte are all set.
        for (size_t at = FINITE_START + 1; at < sizeof inputs[0]; at += 2)
            if ((inputs[round][at] & 0x7c) == 0x7c) inputs[round][at] ^= 4;
    }
    for (int at = MEMORY_START; at < OUTPUT_BYTES; at++) memory[at] = next() >> 20;
    for (const struct trial *trial = trials; trial->name; trial++) {
        fputs(trial->name, stdout);
        uint64_t hash = 0;
        for (int round = 0; round < ROUNDS; round++) {
            memcpy(output, memory, sizeof output);
            trial->function(inputs[round], output);
            for (int at = 0; at < OUTPUT_BYTES / 8; at++) hash = (hash ^ hash >> 31 ^ output[at]) * 0x9e3779b97f4a7c15;
        }
        printf(" %016llx\n", (unsigned long long)hash);
    }
}
