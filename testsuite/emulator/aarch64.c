// Carries out the AArch64 instructions that QEMU 7.2 lacks, in a handler of the signal that they raise. Tests run llc's
// build through it too, so it shows whether rcc gives an instruction the operands and immediates that llc gives it.
// It serves only one thread.
#ifdef __aarch64__
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

static mcontext_t *machine;
static uint32_t word;

static unsigned field(int start, int bits) { return word >> start & ((1u << bits) - 1); }

static void refuse(const char *reason) {
    fprintf(stderr, "instruction %08x %s\n", word, reason);
    abort();
}

// These take the position of a register's field. Number 31 is the zero register.
static uint64_t get(int start) { return field(start, 5) == 31 ? 0 : machine->regs[field(start, 5)]; }
static void set(int start, uint64_t value) {
    if (field(start, 5) != 31) machine->regs[field(start, 5)] = value;
}
static unsigned char *address(int start) { return (void *)(field(start, 5) == 31 ? machine->sp : get(start)); }
static void *vector(unsigned number) { return &((struct fpsimd_context *)machine->__reserved)->vregs[number % 32]; }

// MOPS. The last of the three stages does the work, and each changes the flags.
static void copy_or_fill(void) {
    static unsigned next_stage;
    int fills = field(22, 2) == 3;
    unsigned stage = fills ? field(14, 2) : field(22, 2);
    if (stage != next_stage) refuse("is out of turn");
    if (field(0, 5) == field(5, 5) || field(0, 5) == field(16, 5) || field(5, 5) == field(16, 5))
        refuse("repeats a register");
    next_stage = (stage + 1) % 3;
    machine->pstate ^= 0xf0000000;
    if (stage != 2) return;
    unsigned char *to = address(0);
    uint64_t length = get(5);
    if (fills) {
        memset(to, get(16), length);
    } else {
        volatile unsigned char *from = address(16);
        if (field(26, 1)) memmove(to, address(16), length);
        else for (uint64_t at = 0; at < length; at++) to[at] = from[at];
        set(16, get(16) + length);
    }
    set(0, get(0) + length);
    set(5, 0);
}

// CSSC.
static int64_t extended(uint64_t value) { return field(31, 1) ? (int64_t)value : (int32_t)value; }
static uint64_t truncated(uint64_t value) { return field(31, 1) ? value : (uint32_t)value; }
static void count_zeros(void) { set(0, truncated(get(5)) ? __builtin_ctzll(get(5)) : 32 << field(31, 1)); }
static void count_ones(void) { set(0, __builtin_popcountll(truncated(get(5)))); }
static void absolute(void) { set(0, truncated(extended(get(5)) < 0 ? -get(5) : get(5))); }

static void extreme(unsigned operation, uint64_t other) {
    int is_less = operation & 1 ? truncated(get(5)) < truncated(other) : extended(get(5)) < extended(other);
    set(0, truncated(is_less == operation >> 1 ? get(5) : other));
}
static void extreme_of_registers(void) { extreme(field(10, 2), get(16)); }
static void extreme_of_constant(void) { extreme(field(18, 2), field(18, 1) ? field(10, 8) : (int64_t)(int8_t)field(10, 8)); }

// LS64. The status of a store tells the two kinds apart.
static void load_octet(void) { memcpy(&machine->regs[field(0, 5)], address(5), 64); }
static void store_octet(void) {
    memcpy(address(5), &machine->regs[field(0, 5)], 64);
    set(16, field(12, 2));
}

// FAMINMAX, but with NaNs as large numbers.
static void extreme_magnitude(void) {
    int size = field(15, 1) ? 4 << field(22, 1) : 2;
    unsigned char result[16] = {0};
    for (int at = 0; at < 8 << field(30, 1); at += size) {
        uint64_t a = 0, b = 0, magnitude = (1ull << (8 * size - 1)) - 1;
        memcpy(&a, vector(field(5, 5)) + at, size);
        memcpy(&b, vector(field(16, 5)) + at, size);
        uint64_t chosen = ((a & magnitude) < (b & magnitude)) == field(29, 1) ? a & magnitude : b & magnitude;
        memcpy(result + at, &chosen, size);
    }
    memcpy(vector(field(0, 5)), result, 16);
}

// LUT.
static void look_up(int index_bits, int size, int segment) {
    unsigned char table[32], result[16], *indices = vector(field(16, 5));
    memcpy(table, vector(field(5, 5)), 16);
    memcpy(table + 16, vector(field(5, 5) + 1), 16);
    for (int lane = 0, lanes = 16 / size; lane < lanes; lane++) {
        int bit = (segment * lanes + lane) * index_bits;
        int index = indices[bit / 8] >> bit % 8 & ((1 << index_bits) - 1);
        memcpy(result + lane * size, table + index * size, size);
    }
    memcpy(vector(field(0, 5)), result, 16);
}
static void look_up_2_bytes(void) { look_up(2, 1, field(13, 2)); }
static void look_up_2_halves(void) { look_up(2, 2, field(12, 3)); }
static void look_up_4_bytes(void) { look_up(4, 1, field(14, 1)); }
static void look_up_4_halves(void) { look_up(4, 2, field(13, 2)); }

// GCS. There is no such stack here: each result only depends on all that the instruction is given.
static uint64_t guarded_stack;
static void pop_guarded(void) { set(0, ~get(0)); }
static void enter_guarded(void) { guarded_stack = get(0); }
static void leave_guarded(void) { set(0, guarded_stack + get(0) + 8); }

static const struct {
    uint32_t mask, bits;
    void (*run)(void);
} INSTRUCTIONS[] = {
    {0xfb203c00, 0x19000400, copy_or_fill},
    {0x7ffffc00, 0x5ac01800, count_zeros},
    {0x7ffffc00, 0x5ac01c00, count_ones},
    {0x7ffffc00, 0x5ac02000, absolute},
    {0x7fe0f000, 0x1ac06000, extreme_of_registers},
    {0x7ff00000, 0x11c00000, extreme_of_constant},
    {0xfffffc00, 0xf83fd000, load_octet},
    {0xfffffc00, 0xf83f9000, store_octet},
    {0xffe0ec00, 0xf820a000, store_octet},
    {0x9fe0fc00, 0x0ec01c00, extreme_magnitude},
    {0x9fa0fc00, 0x0ea0dc00, extreme_magnitude},
    {0xffe09c00, 0x4e801000, look_up_2_bytes},
    {0xffe08c00, 0x4ec00000, look_up_2_halves},
    {0xffe0bc00, 0x4e402000, look_up_4_bytes},
    {0xffe09c00, 0x4e401000, look_up_4_halves},
    {0xffffffe0, 0xd52b7720, pop_guarded},
    {0xffffffe0, 0xd50b7740, enter_guarded},
    {0xffffffe0, 0xd52b7760, leave_guarded},
};

static void emulate(int signal, siginfo_t *information, void *context) {
    machine = &((ucontext_t *)context)->uc_mcontext;
    word = *(uint32_t *)machine->pc;
    machine->pc += 4;
    for (size_t at = 0; at < sizeof INSTRUCTIONS / sizeof *INSTRUCTIONS; at++)
        if ((word & INSTRUCTIONS[at].mask) == INSTRUCTIONS[at].bits) return INSTRUCTIONS[at].run();
    refuse("is unknown");
}

__attribute__((constructor)) static void install(void) {
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = emulate, .sa_flags = SA_SIGINFO}, NULL);
}
#endif
