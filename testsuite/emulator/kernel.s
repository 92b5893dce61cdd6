# The firmware of a machine that runs one static Linux program. src/emulator.rs lays out its disk, and reads its output.
#
# The program runs with all privileges in memory that is mapped one to one. Of the system calls it has only `write`,
# `brk`, `arch_prctl` and `exit`, and the C library copes with the failure of all others.

BASE = 0xf0000                  # Where these 64 KiB lie.
PAGE_TABLES = 0x1000
INTERRUPT_TABLE = 0x4000
OWN_STACK = 0x8000
PROGRAM = 0x400000
HEAP_END = 0x38000000
FIRST_PAGE = 0x3ffff000         # The top of the program's stack. It is the first page of the disk, and ends in these:
STACK_POINTER = FIRST_PAGE + 0xfe0
ENTRY = FIRST_PAGE + 0xfe8
BREAK = FIRST_PAGE + 0xff0
PAGE_COUNT = FIRST_PAGE + 0xff8

CODE_SEGMENT = 8
OUTPUT_PORT = 0xe9
SHUTDOWN_PORT = 0x8900
DISK = 0x1f0

.macro put port, value
        mov $\port, %dx
        mov \value, %al
        out %al, %dx
.endm

.macro print port, text, length
        mov $\port, %dx
        lea \text(%rip), %rsi
        mov $\length, %ecx
        rep outsb
.endm

.macro dispatch number, routine
        cmp $\number, %eax
        je \routine
.endm

.macro set_msr number, high, low
        mov $\number, %ecx
        mov $\high, %edx
        mov $\low, %eax
        wrmsr
.endm

        .code16
start:  in $0x92, %al           # Open the gate of address line 20.
        or $2, %al
        out %al, $0x92
        movl $PAGE_TABLES + 0x1003, PAGE_TABLES
        movl $PAGE_TABLES + 0x2003, PAGE_TABLES + 0x1000
        mov $PAGE_TABLES + 0x2000, %di
        mov $0x83, %eax         # 512 pages of 2 MiB.
1:      mov %eax, (%di)
        add $8, %di
        add $0x200000, %eax
        cmp $0x40000000, %eax
        jb 1b
        mov $PAGE_TABLES, %eax
        mov %eax, %cr3
        mov $0x50620, %eax      # OSXSAVE, FSGSBASE, OSXMMEXCPT, OSFXSR and PAE.
        mov %eax, %cr4
        set_msr 0xc0000080, 0, 0x101    # Long mode and `syscall`.
        lgdtl %cs:segments_pointer - start
        mov $0x80000033, %eax
        mov %eax, %cr0
        ljmpl $CODE_SEGMENT, $BASE + long_mode - start

        .code64
long_mode:
        mov $OWN_STACK, %esp
        xor %ecx, %ecx
        xor %edx, %edx
        mov $0xe7, %eax         # The state of x87, SSE, AVX and AVX-512.
        xsetbv
        fninit
        set_msr 0xc0000081, CODE_SEGMENT, 0
        set_msr 0xc0000082, 0, BASE+system_call-start

        mov $INTERRUPT_TABLE, %edi
        mov $BASE + exceptions - start, %ebx
1:      mov %ebx, %eax
        mov $0x8e00, %ax
        mov %bx, (%rdi)
        movw $CODE_SEGMENT, 2(%rdi)
        mov %eax, 4(%rdi)
        add $8, %ebx
        add $16, %edi
        cmp $INTERRUPT_TABLE + 32 * 16, %edi
        jb 1b
        lidt interrupts_pointer(%rip)

        xor %ebx, %ebx
        mov $FIRST_PAGE, %edi
        call read_page
        mov $PROGRAM, %edi
1:      call read_page
        cmp PAGE_COUNT, %ebx
        jb 1b
        mov STACK_POINTER, %rsp
        xor %edx, %edx
        jmp *ENTRY

# Reads page %ebx of the disk to %rdi, and advances both.
read_page:
        lea (, %rbx, 8), %esi
        put DISK+2, $8
.irp port, 3, 4, 5
        put DISK+\port, %sil
        shr $8, %esi
.endr
        put DISK+6, $0xe0
        put DISK+7, $0x20
        mov $8, %esi
1:      mov $DISK + 7, %dx
2:      in %dx, %al
        and $0x88, %al          # Wait until it is not busy, and has data.
        cmp $0x08, %al
        jne 2b
        mov $DISK, %dx
        mov $256, %ecx
        rep insw
        dec %esi
        jnz 1b
        inc %ebx
        ret

# An exception ends the program with 128 plus its number.
        .balign 8
exceptions:
.rept 32
        mov $128 + (. - exceptions) / 8, %dil
        {disp32} jmp exit
.endr

system_call:
        mov %rsp, OWN_STACK
        mov $OWN_STACK, %esp
.irp register, rcx, r11, rdx, rsi, rdi
        push %\register
.endr
        dispatch 1, write
        dispatch 10, succeed    # mprotect
        dispatch 12, brk
        dispatch 60, exit
        dispatch 158, arch_prctl
        dispatch 231, exit
        mov $-38, %rax          # ENOSYS
return:
.irp register, rdi, rsi, rdx
        pop %\register
.endr
        popf
        pop %rcx
        mov OWN_STACK, %rsp
        jmp *%rcx

# Each message is a mark, a file descriptor, a length of four bytes, and that many bytes.
.macro announce descriptor
        print OUTPUT_PORT, mark, 4
        put OUTPUT_PORT, \descriptor
.endm

write:  push %rsi
        push %rdx
        announce %dil
        mov %rsp, %rsi
        mov $4, %ecx
        rep outsb
        pop %rcx
        pop %rsi
        mov %rcx, %rax
        rep outsb
        jmp return

brk:    mov BREAK, %rax
        cmp $HEAP_END, %rdi
        ja return
        cmp $PROGRAM, %rdi
        jb return
        mov %rdi, BREAK
        mov %rdi, %rcx
        sub %rax, %rcx
        jbe 1f
        mov %rax, %rdi
        xor %eax, %eax
        rep stosb
1:      mov BREAK, %rax
        jmp return

# The C library asks only to set the thread pointer.
arch_prctl:
        cmp $0x1002, %edi
        mov $-22, %rax          # EINVAL
        jne return
        wrfsbase %rsi
succeed:
        xor %eax, %eax
        jmp return

# The last message is for descriptor 0, and has the exit status in place of its length.
exit:   announce $0
.irp byte, %dil, $0, $0, $0
        put OUTPUT_PORT, \byte
.endr
        print SHUTDOWN_PORT, shutdown, 8
        hlt

mark:   .ascii "rcc>"
shutdown:
        .ascii "Shutdown"

segments:
        .quad 0, 0x00209b0000000000
segments_pointer:
        .word 15
        .long BASE + segments - start
interrupts_pointer:
        .word 32 * 16 - 1
        .quad INTERRUPT_TABLE

        .org 0xfff0
        .code16
        ljmp $BASE >> 4, $0
        .org 0x10000
