// Inline assembly with the registers of AVX-512. The exit status is the number of arguments.
int printf(const char *, ...);

typedef int Wide __attribute__((vector_size(64)));
typedef int Narrow __attribute__((vector_size(16)));

int main(int count, char **arguments) {
    Wide lanes = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}, sum = (Wide){0} + 1;
    unsigned short mask = 0x8004;
    __asm__("vpaddd %1, %1, %0%{%2%}" : "+v"(sum) : "v"(lanes), "Yk"(mask));
    for (int lane = 0; lane < 7; lane++) printf("%d ", sum[lane]);
    printf("%d ", sum[15]);

    unsigned long long bits;
    __asm__("kxorq %1, %2, %0" : "=k"(bits) : "k"(0xa00000005a0ull), "k"(0xa0000000005ull));
    printf("%llx ", bits);

    // With the first sixteen registers destroyed, the operand must be in one of the others.
    Narrow narrow = {3, 4};
    __asm__("vzeroall; vphaddd %%xmm0, %%xmm0, %%xmm0; vpshufd $1, %0, %%xmm0; vpaddd %%xmm0, %0, %0"
            : "+v"(narrow)
            :
            : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12",
              "xmm13", "xmm14", "xmm15");
    printf("%d ", narrow[0]);

    register Wide named __asm__("zmm23") = lanes + 1233;
    int first;
    __asm__("kxnorw %%k1, %%k1, %%k1; vmovdqa32 %%zmm23, %%zmm24%{%%k1%}; vmovd %%xmm24, %0"
            : "=r"(first)
            : "v"(named)
            : "k1", "zmm24");
    printf("%d\n", first);
    return count - 1;
}
