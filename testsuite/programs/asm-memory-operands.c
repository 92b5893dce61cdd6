// Memory operands are addressing modes, which take no register of their own.
// cflags: -w
#include <stdio.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

#ifdef __x86_64__
#define LOAD(from) "movq " from ", %%rax\n"
#define ADD(from) "addq " from ", %%rax\n"
#define STORE(to) "movq %%rax, " to "\n"
#define ACCUMULATOR "rax", "cc"
#define ALL_BUT_ONE ACCUMULATOR, "rbx", "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"
#define ALL ALL_BUT_ONE, "rdi"
#else
#define LOAD(from) "ldr x0, " from "\n"
#define ADD(from) "ldr x1, " from "\nadd x0, x0, x1\n"
#define STORE(to) "str x0, " to "\n"
#define ACCUMULATOR "x0", "x1"
#define ALL_BUT_ONE ACCUMULATOR, "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", \
    "x15", "x16", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x30"
#define ALL ALL_BUT_ONE, "x28"
#endif

long table[64];
extern long weak_table[64] __attribute__((weak, alias("table")));
__thread long own[4] = {1, 2, 3, 4};

NOINLINE long slots(long a, long b, long c) {
    long sum;
    __asm__ volatile(LOAD("%1") ADD("%2") ADD("%3") STORE("%0") : "=m"(sum) : "m"(a), "m"(b), "m"(c) : ALL);
    return sum;
}

NOINLINE long stack_arguments(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
    __asm__(LOAD("%0") ADD("%1") ADD("%2") STORE("%0") : "+m"(j) : "m"(i), "m"(a) : ALL);
    return j;
}

// Unoptimised code loads the pointer again for each operand, so only optimised code has one base.
NOINLINE void fields(long *p) {
    __asm__(LOAD("%0") ADD("%1") ADD("%2") ADD("%3") STORE("%0") : "+m"(p[1]) : "m"(p[-3]), "o"(p[20]), "m"(p[40])
#ifdef __OPTIMIZE__
            : ALL_BUT_ONE);
#else
            : ACCUMULATOR);
#endif
}

NOINLINE long indexed(long *p, long i) {
    long local[8] = {10, 20, 30, 40, 50, 60, 70, 80}, sum;
    __asm__(LOAD("%1") ADD("%2") ADD("%3") ADD("%4") STORE("%0")
            : "=m"(sum) : "m"(p[i + 2]), "m"(local[i]), "m"(table[i]), "m"(p[i]) : ACCUMULATOR);
    return sum;
}

NOINLINE long symbols(void) {
    __asm__(LOAD("%0") ADD("%1") ADD("%2") STORE("%0") : "+m"(own[1]) : "m"(table[5]), "m"(weak_table[7]) : ACCUMULATOR);
    return own[1];
}

// No offset reaches from one of these slots to the next on AArch64.
NOINLINE long far_slots(long seed) {
    long big[30000], sum;
    big[0] = seed, big[10000] = 2 * seed, big[29999] = 4 * seed, big[29998] = 8 * seed;
    __asm__(LOAD("%1") ADD("%2") ADD("%3") STORE("%0")
            : "=m"(sum) : "m"(big[0]), "m"(big[10000]), "m"(big[29999]) : ACCUMULATOR);
    __asm__(LOAD("%0") ADD("%1") STORE("%0") : "+m"(big[29999]) : "m"(big[29998]) : ALL);
    return sum + big[29999];
}

NOINLINE long beside_alloca(long count) {
    _Alignas(64) long aligned = 5;
    long plain = 7, varying[count];
    varying[count - 1] = 9;
    __asm__(LOAD("%0") ADD("%1") ADD("%2") STORE("%0") : "+m"(plain) : "m"(aligned), "m"(varying[count - 1]) : ACCUMULATOR);
    return plain;
}

NOINLINE long over_aligned(long seed) {
    _Alignas(64) long block[4] = {seed, 2 * seed, 4 * seed, 8 * seed};
    __asm__(LOAD("%0") ADD("%1") ADD("%2") STORE("%0") : "+m"(block[3]) : "m"(block[0]), "m"(block[2]) : ALL_BUT_ONE);
    return block[3];
}

// The output lacks `&`, which other compilers forgive because they reach a local from the stack pointer.
NOINLINE long output_written_first(long x) {
    long sum;
#ifdef __x86_64__
    __asm__("movq $1, %0; addq %1, %0" : "=r"(sum) : "m"(x) : "cc");
#else
    __asm__("mov %0, #1; ldr x1, %1; add %0, %0, x1" : "=r"(sum) : "m"(x) : "x1");
#endif
    return sum;
}

// These operands only say which memory the statement touches.
NOINLINE void unnamed(long *a, long *b, long *c) {
#ifdef __x86_64__
    __asm__("incq (%3); incq 8(%3); incq 16(%3)" : "+m"(*a), "+m"(*b), "+m"(*c) : "r"(a) : ALL_BUT_ONE);
#else
    __asm__("ldp x0, x1, [%3]; ldr x2, [%3, 16]; add x0, x0, 1; add x1, x1, 1; add x2, x2, 1\n"
            "stp x0, x1, [%3]; str x2, [%3, 16]" : "+m"(*a), "+m"(*b), "+m"(*c) : "r"(a) : ALL_BUT_ONE);
#endif
}

NOINLINE long special_modes(long *p) {
    long low, high;
#ifdef __x86_64__
    long *address;
    __asm__("movq %3, %0; movq %H3, %1; leaq %4, %2" : "=&r"(low), "=&r"(high), "=r"(address)
            : "m"(*(long(*)[2])(p + 2)), "p"(p + 4));
    return low + high + *address;
#else
    long last;
    // These instructions take no offset, whatever the letter.
    __asm__("ldar %0, %3; ldar %1, %4; ldar %2, %5" : "=&r"(low), "=&r"(high), "=r"(last) : "Q"(p[2]), "m"(p[3]), "o"(p[4]));
    return low + high + last;
#endif
}

// The statement reads the counter between the store and the test of its new value.
NOINLINE long read_after_store(long *counter) {
    long seen, left = --*counter;
#ifdef __x86_64__
    __asm__("movq %1, %0" : "=r"(seen) : "m"(*counter));
#else
    __asm__("ldr %0, %1" : "=r"(seen) : "m"(*counter));
#endif
    if (left == 0) return -seen;
    *counter = 0;
    return seen;
}

int main(void) {
    for (int i = 0; i < 64; i++) table[i] = i * i;
    printf("slots %ld %ld\n", slots(1, 20, 300), stack_arguments(1, 2, 3, 4, 5, 6, 7, 8, 90, 1000));
    fields(table + 10);
    printf("fields %ld\n", table[11]);
    printf("indexed %ld\n", indexed(table + 20, 3));
    printf("symbols %ld\n", symbols());
    printf("far %ld\n", far_slots(3));
    printf("alloca %ld\n", beside_alloca(5));
    printf("aligned %ld\n", over_aligned(2));
    printf("written first %ld\n", output_written_first(3));
    unnamed(table + 1, table + 2, table + 3);
    printf("unnamed %ld %ld %ld\n", table[1], table[2], table[3]);
    printf("special %ld\n", special_modes(table + 30));
    printf("counter %ld\n", read_after_store(table + 8));
}
