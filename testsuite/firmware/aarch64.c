// QEMU's board "virt", at exception level 1 and with alignment checks on.
#include <stdint.h>

void print(const char *, ...);

__asm__(".pushsection .text; .globl entry\n"
        "entry: adr x0, stack_end; mov sp, x0; adr x18, shadow_stack\n"
        "adr x0, thread_block; msr tpidr_el1, x0\n"
        "mrs x0, sctlr_el1; orr x0, x0, #2; msr sctlr_el1, x0; isb\n"
        "bl start\n"
        // This asks the firmware below to switch the machine off.
        "mov w0, #0x84000000; add w0, w0, #8; hvc #0\n"
        ".data; .balign 16\n"
        "thread_block: .zero 64\n"
        "shadow_stack: .zero 8192\n"
        "stack_end:\n"
        ".popsection");

void put(char byte) { *(volatile uint32_t *)0x09000000 = byte; }

register uint64_t ticks __asm__("x20");
register uint64_t *shadow_top __asm__("x18");
extern uint64_t thread_block[];
__thread volatile uint64_t mine;

__attribute__((noinline)) static uint64_t count(uint64_t depth) {
    ticks += 8;
    uint64_t is_shadowed = shadow_top[-1] == (uint64_t)__builtin_return_address(0);
    print("");
    return depth ? is_shadowed + count(depth - 1) : is_shadowed;
}

void try_board(void) {
    ticks = 0;
    mine = 0x55;
    uint64_t shadowed = count(2);
    print("% % %\n", ticks, shadowed, ((volatile uint64_t *)thread_block)[2]);
}
