// The harness of the C and C++ kernels: small hot functions over shared buffers.
//
// A program runs each kernel, or only the one that its second argument names, for as many rounds as its first
// argument says. For each it prints the name, a digest of the results, and the nanoseconds that the rounds took.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { N = 4096, LENGTH = 4 * N, MOST_KERNELS = 64 };

// Of each type there are two inputs, `a` and `b`, and an output, `c`.
#define BUFFERS(type, name) __attribute__((used)) static type name##a[LENGTH], name##b[LENGTH], name##c[LENGTH];
BUFFERS(uint8_t, u8)
BUFFERS(int8_t, i8)
BUFFERS(uint16_t, u16)
BUFFERS(int16_t, i16)
BUFFERS(uint32_t, u32)
BUFFERS(int32_t, i32)
BUFFERS(uint64_t, u64)
BUFFERS(int64_t, i64)
BUFFERS(float, f32)
BUFFERS(double, f64)
__attribute__((used)) static char text[LENGTH];
__attribute__((used)) static uint64_t result;

static struct {
    const char *name;
    void (*run)(int);
} kernels[MOST_KERNELS];
static int kernel_count;

#define KERNEL(id)                                                \
    __attribute__((noinline)) void k_##id(int n);                 \
    __attribute__((constructor)) static void add_##id(void) {     \
        kernels[kernel_count].name = #id;                         \
        kernels[kernel_count++].run = k_##id;                     \
    }                                                             \
    void k_##id(int n)

#define EACH(i, count) for (int i = 0; i < (count); i++)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))

// Hides a value from the optimiser, as passing it to another module would.
#define OPAQUE(value) ({ __typeof__((value) + 0) hidden = (value); __asm__("" : "+r"(hidden)); hidden; })

static void fill_inputs(void) {
    static const char letters[] = "etaoin shrdlu,ETAO 0123456789\n\"<";
    uint64_t state = 1;
    EACH(i, LENGTH) {
        uint64_t bits[2];
        EACH(j, 2) {
            state = state * 6364136223846793005u + 1442695040888963407u;
            bits[j] = state ^ state >> 29;
        }
        i8a[i] = u8a[i] = bits[0] >> 8, i8b[i] = u8b[i] = bits[1] >> 8;
        u16a[i] = bits[0] >> 16, u16b[i] = bits[1] >> 16;
        i16a[i] = (int16_t)u16a[i] / 2, i16b[i] = (int16_t)u16b[i] / 2;
        u32a[i] = bits[0] >> 32, u32b[i] = bits[1] >> 32;
        i32a[i] = (int32_t)u32a[i] / 65536, i32b[i] = (int32_t)u32b[i] / 65536;
        u64a[i] = bits[0], u64b[i] = bits[1];
        i64a[i] = (int64_t)bits[0] >> 24, i64b[i] = (int64_t)bits[1] >> 44;
        f64a[i] = f32a[i] = i16a[i] / 16.0f, f64b[i] = f32b[i] = u8b[i] + 1;
        text[i] = letters[bits[0] >> 59];
    }
}

// Adds a buffer to the result, and clears it for the next kernel.
static void drain(void *buffer, size_t size) {
    for (size_t offset = 0; offset < size; offset += sizeof result) {
        uint64_t word;
        memcpy(&word, (char *)buffer + offset, sizeof word);
        result = (result << 5 | result >> 59) + word;
    }
    memset(buffer, 0, size);
}
#define DRAIN(name) drain(name##c, sizeof name##c)

static long long nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv) {
    int rounds = argc > 1 ? atoi(argv[1]) : 1;
    fill_inputs();
    EACH(k, kernel_count) {
        if (argc > 2 && strcmp(argv[2], kernels[k].name) != 0) continue;
        result = 0;
        long long start = nanoseconds();
        EACH(round, rounds) kernels[k].run(OPAQUE(N));
        long long elapsed = nanoseconds() - start;
        DRAIN(u8), DRAIN(i8), DRAIN(u16), DRAIN(i16), DRAIN(u32);
        DRAIN(i32), DRAIN(u64), DRAIN(i64), DRAIN(f32), DRAIN(f64);
        printf("%s %016llx %lld\n", kernels[k].name, (unsigned long long)result, elapsed);
    }
}
