// Runs with no system under it, on a processor that faults on floats, vectors and, on AArch64,
// misaligned accesses.
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

void put(char);
void try_board(void);

void *memcpy(void *to, const void *from, size_t length) {
    while (length--)
        ((volatile char *)to)[length] = ((const char *)from)[length];
    return to;
}

void *memset(void *to, int byte, size_t length) {
    while (length--)
        ((volatile char *)to)[length] = byte;
    return to;
}

// Each % takes a number.
void print(const char *format, ...) {
    va_list numbers;
    va_start(numbers, format);
    for (; *format; format++) {
        if (*format != '%') {
            put(*format);
            continue;
        }
        uint64_t number = va_arg(numbers, uint64_t);
        for (int shift = number ? (63 - __builtin_clzll(number)) & ~3 : 0; shift >= 0; shift -= 4)
            put("0123456789abcdef"[number >> shift & 15]);
    }
    va_end(numbers);
}

struct __attribute__((packed)) packet {
    uint8_t kind;
    uint64_t address;
    int16_t change;
    uint32_t checks[2];
};

struct block {
    uint64_t words[6];
};

_Alignas(8) struct packet packets[2] = {{1, 0x1122334455667788, -2, {7, 8}}};
struct block first = {{1, 2, 3, 4, 5, 6}}, second;

__attribute__((noinline)) void forward(struct packet *to, const struct packet *from) {
    *to = *from;
    to->address += from->change;
    to->checks[0] = to->checks[1] = 0;
}

__attribute__((noinline)) uint64_t step(int kind, uint64_t n) {
    switch (kind) {
    case 0: return __builtin_popcountll(n);
    case 1: return first.words[n % 6];
    case 2: second = first; return second.words[5];
    case 3: second = (struct block){0}; return second.words[5];
    case 4: return (unsigned __int128)n * n >> 64;
    default: return n;
    }
}

uint64_t (*volatile stepper)(int, uint64_t) = step;

void start(void) {
    forward(&packets[1], &packets[0]);
    uint64_t n = packets[1].address;
    print("% % % % % % % % %\n", n, stepper(0, n), stepper(1, n), stepper(2, n), stepper(3, n), stepper(4, n),
          (uint64_t)packets[1].kind, (uint64_t)packets[1].checks[1], (uint64_t)-packets[1].change);
    try_board();
}
