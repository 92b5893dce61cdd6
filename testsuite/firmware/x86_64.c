// QEMU's PC, entered in 32-bit mode by the PVH note. The program runs in the highest 2 GiB.
#include <stdint.h>

void print(const char *, ...);

__asm__(".pushsection .note.pvh, \"a\", @note\n"
        ".balign 4; .long 4, 4, 18; .asciz \"Xen\"; .long entry - HIGH\n"
        ".text; .code32; .globl entry\n"
        "HIGH = 0xffffffff80000000\n"
        "entry: lgdt gdt_pointer - HIGH\n"
        "mov $0x20, %eax; mov %eax, %cr4\n"
        "mov $top_table - HIGH, %eax; mov %eax, %cr3\n"
        "mov $0xc0000080, %ecx; rdmsr; or $0x100, %eax; wrmsr\n"
        "mov $0x80000001, %eax; mov %eax, %cr0\n"
        "ljmp $8, $1f - HIGH\n"
        ".code64\n"
        "1: mov $stack_end, %rsp; xor %eax, %eax; mov %eax, %ss; mov $start, %rax; call *%rax\n"
        // With no handlers left, a trap resets the machine.
        "push $0; push $0; lidt (%rsp); int3\n"
        ".data; .balign 4096\n"
        "top_table: .quad low_table - HIGH + 3; .fill 510, 8, 0; .quad low_table - HIGH + 3\n"
        "low_table: .quad 0x83; .fill 509, 8, 0; .quad 0x83, 0\n"
        "gdt: .quad 0, 0x00af9a000000ffff\n"
        "gdt_pointer: .word 15; .long gdt - HIGH\n"
        ".balign 16; .zero 8192; stack_end:\n"
        ".popsection");

void put(char byte) { __asm__ volatile("outb %0, %1" : : "a"(byte), "d"((uint16_t)0x3f8)); }

struct frame {
    uint64_t ip, cs, flags, sp, ss;
};

static uint64_t gates[64][2], ticks;

__attribute__((no_caller_saved_registers, noinline)) static void report(uint64_t code) { print("code %\n", code); }

__attribute__((interrupt)) static void on_tick(struct frame *frame) { ticks += frame->cs; }

// It skips the instruction of two bytes that has failed.
__attribute__((interrupt)) static void on_fault(struct frame *frame, uint64_t code) {
    report(code);
    ((volatile struct frame *)frame)->ip += 2;
}

static void set_gate(int vector, uint64_t handler) {
    gates[vector][0] = (handler & 0xffff) | 8 << 16 | 0x8eul << 40 | (handler >> 16 & 0xffff) << 48;
    gates[vector][1] = handler >> 32;
}

void try_board(void) {
    struct __attribute__((packed)) {
        uint16_t limit;
        void *base;
    } table = {sizeof gates - 1, gates};
    set_gate(32, (uint64_t)on_tick);
    set_gate(13, (uint64_t)on_fault);
    register uint64_t r8 __asm__("r8") = 8, r11 __asm__("r11") = 11;
    uint64_t selector = 0x120, rsi = 6, rdi = 7;
    __asm__ volatile("lidt %5; int $32; std; mov %k0, %%ds; cld; int $32"
                     : "+a"(selector), "+S"(rsi), "+D"(rdi), "+r"(r8), "+r"(r11)
                     : "m"(table)
                     : "memory");
    print("% % % % % %\n", ticks, selector, rsi, rdi, r8, r11);
}
