// Input for the compressors, and a checksum for their output.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLE_SIZE = 200000 };

// Words picked at random, with some noise between them.
static void fill_sample(unsigned char *sample, unsigned seed) {
    static const char *const words[] = {"register ", "spill ", "interval ", "block ", "the ", "of ", "\n", "phi "};
    for (size_t size = 0; size < SAMPLE_SIZE;) {
        seed = seed * 1664525 + 1013904223;
        for (const char *letter = words[seed >> 29]; *letter && size < SAMPLE_SIZE; letter++) sample[size++] = *letter;
        if ((seed >> 20) % 8 == 0) sample[size - 1] = seed >> 12;
    }
}

static unsigned checksum(const unsigned char *bytes, size_t size) {
    unsigned sum = 0;
    while (size--) sum = sum * 31 + *bytes++;
    return sum;
}
