// Alternatives and sets of registers are chosen by what fits; pairs, the stack pointer and x17 can be operands.
// cflags: -w
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
typedef unsigned __int128 Wide;

NOINLINE long bump(long x) { return x + 1; }

#ifdef __x86_64__
#define ADD(n) "addq %" #n ", %0\n"
#define MOST "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "cc"

NOINLINE long many_inputs(long *p) {
    long sum = 0;
    __asm__(ADD(1) ADD(2) ADD(3) ADD(4) ADD(5) ADD(6) ADD(7) ADD(8) ADD(9) ADD(10) ADD(11) ADD(12) ADD(13) ADD(14)
            ADD(15) ADD(16) ADD(17) ADD(18)
            : "+&r"(sum)
            : "rm"(p[0]), "rm"(p[1]), "rm"(p[2]), "rm"(p[3]), "rm"(p[4]), "rm"(p[5]), "g"(p[6]), "g"(p[7]), "g"(p[8]),
              "g"(p[9]), "rm"(p[10]), "rm"(p[11]), "rm"(p[12]), "rm"(p[13]), "r"(p[14]), "r"(p[15]), "g"(16L), "ri"(17L));
    return sum;
}

NOINLINE long many_outputs(long *p) {
    __asm__("incq %0; incq %1; incq %2; incq %3; incq %4; movq $6, %5"
            : "+rm"(p[0]), "+g"(p[1]), "+rm"(p[2]), "+r"(p[3]), "+rm"(p[4]), "=rm"(p[5]) : : MOST);
    return p[0] + p[1] + p[2] + p[3] + p[4] + p[5];
}

NOINLINE long later_alternative(long a, long b, long c, long d) {
    __asm__(ADD(1) ADD(2) ADD(3) : "+&r,&r"(a) : "r,m"(b), "r,m"(c), "r,m"(d) : MOST);
    return a;
}

NOINLINE long sets(long x, long y) {
    long difference, digits;
    __asm__("movq %1, %0; subq %2, %0" : "=&r"(difference) : "SD"(x), "SD"(y));
    // Taking the first register for the first operand would leave none for the last.
    __asm__("imulq $100, %1, %0; addq %2, %0; addq %3, %0" : "=&R"(digits) : "ac"(x), "ad"(y), "ad"(x));
    __asm__("addb %h1, %b0" : "+Q"(digits) : "abcd"(y << 8));
    return difference + digits;
}

NOINLINE long shared_by_inputs_and_outputs(long a, long b, long c) {
    long x, y, z;
    __asm__("movq %3, %%rbx; movq %4, %%rcx; movq %5, %%rdx; movq %%rdx, %0; movq %%rbx, %1; movq %%rcx, %2"
            : "=r"(x), "=r"(y), "=r"(z) : "r"(a), "r"(b), "r"(c) : MOST);
    return 100 * x + 10 * y + z;
}

NOINLINE Wide product(unsigned long a, unsigned long b) {
    Wide result;
    __asm__("mulq %2" : "=A"(result) : "a"(a), "rm"(b) : "cc");
    __asm__("addq $-1, %%rax; adcq $0, %%rdx" : "+A"(result) : : "cc");
    __asm__("" : "+r"(result));
    return result;
}

register unsigned long stack_pointer __asm__("rsp");

NOINLINE long call_from_assembly(long x) {
    volatile long kept = 5;
    long result;
    __asm__ volatile("call *%3" : "=a"(result), "+r"(stack_pointer), "+D"(x) : "b"(bump)
                     : "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "memory", "cc");
    unsigned long seen;
    __asm__("movq %1, %0" : "=r"(seen) : "r"(stack_pointer));
    return result + kept + seen % 16;
}

NOINLINE long special_registers(long x) {
    register long held __asm__("r11") = x;
    __asm__("addq %0, %0" : "+r"(held));
    return held;
}
#else
#define MOST "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x16", "x17", \
    "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x30"

NOINLINE long many_inputs(long *p) {
    long sum = 0;
    __asm__("ldr x2, %3; add %0, %0, x2; ldr x2, %4; add %0, %0, x2; add %0, %0, %1; add %0, %0, %2; add %0, %0, %5"
            : "+&r"(sum) : "r"(p[14]), "r"(p[15]), "rm"(p[13] + 78), "g"(p[0] + 16), "ri"(17L) : MOST);
    return sum;
}

NOINLINE long many_outputs(long *p) {
    __asm__("add %0, %0, 1; add %1, %1, 1; add %2, %2, 1; ldr x2, %3; add x2, x2, 1; str x2, %3\n"
            "ldr x2, %4; add x2, x2, 1; str x2, %4; mov x2, 6; str x2, %5"
            : "+r"(p[0]), "+r"(p[1]), "+r"(p[2]), "+rm"(p[3]), "+g"(p[4]), "=rm"(p[5]) : : MOST);
    return p[0] + p[1] + p[2] + p[3] + p[4] + p[5];
}

NOINLINE long later_alternative(long a, long b, long c, long d) {
    __asm__("ldr x2, %1; ldr x3, %2; ldr x4, %3; add %0, %0, x2; add %0, %0, x3; add %0, %0, x4"
            : "+&r,&r"(a) : "r,m"(b), "r,m"(c), "r,m"(d) : MOST);
    return a;
}

NOINLINE long sets(long x, long y) {
    double sum;
    __asm__("fadd %d0, %d1, %d2" : "=y"(sum) : "x"(101.0 * x), "y"(1.0 * (x + y)) : "v0", "v1", "v2", "v3", "v4", "v5");
    return sum;
}

NOINLINE long shared_by_inputs_and_outputs(long a, long b, long c) {
    long x, y, z;
    __asm__("mov x2, %3; mov x3, %4; mov x4, %5; mov %0, x4; mov %1, x2; mov %2, x3"
            : "=r"(x), "=r"(y), "=r"(z) : "r"(a), "r"(b), "r"(c) : MOST);
    return 100 * x + 10 * y + z;
}

NOINLINE Wide product(unsigned long a, unsigned long b) {
    Wide result;
    __asm__("mul %0, %1, %2; umulh %H0, %1, %2" : "=&r"(result) : "r"(a), "r"(b));
    __asm__("adds %0, %0, %1; adc %H0, %H0, %H1" : "+&r"(result) : "r"((Wide)-1UL) : "cc");
    return result;
}

register unsigned long stack_pointer __asm__("sp");

NOINLINE long call_from_assembly(long x) {
    volatile long kept = 5;
    register long result __asm__("x0") = x;
    __asm__ volatile("blr %2" : "+r"(result), "+r"(stack_pointer) : "r"(bump) : "x1", MOST, "memory", "cc");
    long returned = result;
    unsigned long seen;
    __asm__("mov %0, %1" : "=r"(seen) : "r"(stack_pointer));
    return returned + kept + seen % 16;
}

NOINLINE long special_registers(long x) {
    register long held __asm__("x17") = x;
    __asm__("add %0, x17, x17; orr %0, %0, %1" : "+r"(held) : "rZ"(0L));
    return held;
}
#endif

int main(void) {
    long numbers[16];
    for (int i = 0; i < 16; i++) numbers[i] = i;
    printf("inputs %ld\n", many_inputs(numbers));
    printf("outputs %ld\n", many_outputs(numbers));
    printf("alternative %ld\n", later_alternative(1, 20, 300, 4000));
    printf("sets %ld\n", sets(50, 8));
    printf("shared %ld\n", shared_by_inputs_and_outputs(1, 2, 3));
    Wide wide = product(0x123456789abcdef0, 0xfedcba9876543210);
    printf("pair %lx %lx\n", (long)(wide >> 64), (long)wide);
    printf("stack %ld\n", call_from_assembly(36));
    printf("special %ld\n", special_registers(21));
}
