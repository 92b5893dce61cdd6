int printf(const char *, ...);
long total = 40;

int main(void) {
    long local = 2, sum = 5, is_zero;
#ifdef __x86_64__
    __asm__("addq %3, %0; addq %4, %0; xorq %%rdx, %%rdx; movq %5, %1"
            : "+&c"(sum), "=m"(local), "=@ccz"(is_zero) : "m"(local), "m"(total), "i"(5) : "rdx");
#else
    __asm__("ldr x9, %3; add %0, %0, x9; ldr x9, %4; add %0, %0, x9; mov x9, %5; str x9, %1; cmp x9, x9"
            : "+&r"(sum), "=m"(local), "=@cceq"(is_zero) : "m"(local), "Q"(total), "i"(5) : "x9");
#endif
    printf("%ld %ld %ld\n", sum, is_zero, local);
}
