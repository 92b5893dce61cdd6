// Catches lost module assembly, sections and dialects that leak out of a statement, and operands of unusual kinds.
#include <stdio.h>
#define NI __attribute__((noinline))
#ifdef __x86_64__
#define ON(x86, arm) x86
#else
#define ON(x86, arm) arm
#endif
typedef int Lanes __attribute__((vector_size(16)));
typedef short Half __attribute__((vector_size(8)));

__asm__(".macro bump register\n" ON("add $3, \\register", "add \\register, \\register, #3") "\n.endm\n"
        ".pushsection .text.seven,\"ax\",@progbits\n.p2align 2\n.globl seven\n.type seven,@function\nseven:\n"
        ON(".intel_syntax noprefix\nmov eax, 7\n.att_syntax", "mov w0, #7") "\nret\n.size seven, . - seven\n.popsection\n"
        ".data");
int seven(void);
static long table[3] = {5, 6, 7};
extern const long __start_notes[], __stop_notes[];

NI long noted(long a) {
  __asm__ volatile(".pushsection notes,\"aw\"\n.p2align 3\n.quad %c1, %n1, %c2\n.popsection\nbump %0"
                   : "+r"(a) : "i"(41), ON("i", "S")(&table[1]));
  return a;
}
NI int signs(int a, int b) {
  _Bool less; char zero; long not_above;
  __asm__(ON("cmp{l %4, %3| %3, %4}", "cmp %w3, %w4")
          : ON("=@ccl", "=@cclt")(less), ON("=@ccz", "=@cceq")(zero), ON("=@ccna", "=@ccls")(not_above) : "r"(a), "r"(b));
  return less * 100 + zero * 10 + not_above;
}
NI long many_ties(long a) {
  long b = a + 1, c = a * 3, d = a - 9, e = a, f = a ^ 5, g = a << 2, h = -a, i = ~a, j = a * a;
  __asm__("bump %0; bump %2; bump %4; bump %6; bump %8; bump %9; bump %9"
          : "+r"(a), "+r"(b), "+&r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g), "+r"(h), "+r"(i), "+r"(j) : "r"(a) : "cc");
  return a + 2 * b + 3 * c + 5 * d + 7 * e + 11 * f + 13 * g + 17 * h + 19 * i + 23 * j;
}
NI double kinds(float real, Lanes lanes, Half half, unsigned char byte) {
  long either = byte;
  __asm__("" : "+r"(real), ON("+x", "+w")(half), "+r"(byte));
  __asm__(ON("paddd %0, %0", "add %0.4s, %0.4s, %0.4s") : ON("+x", "+w")(lanes));
  __asm__(ON("addq %1, %0", "add %0, %0, %1") : ON("+rm", "+r")(either) : ON("g", "rI")(12L) : "cc");
  __asm__(ON("addq %1, %0", "ldr x9, %1; add %0, %0, x9") : "+r"(either) : ON("m", "Q")(table[2]) : ON("cc", "x9"));
  __asm__ volatile("" : "+m,r"(either) : : "memory");
  return real + lanes[3] + half[2] + byte + either;
}
NI long early_tie(long a) {
  long x = a, y;
  __asm__("bump %0; " ON("mov %2, %1", "mov %1, %2") : "+&r"(x), "=r"(y) : "r"(a) : "cc");
  return x * 100 + y;
}
NI int far(int a) {
  if (a & 4) __asm__ volatile(".rept 9000\nnop\n.endr");
  return a + 1;
}

int main(void) {
  printf("%d %ld\n", seven(), noted(4));
  printf("%ld %ld %ld %d\n", __start_notes[0], __start_notes[1], *(long *)__start_notes[2], (int)(__stop_notes - __start_notes));
  printf("%ld\n", early_tie(4));
  printf("%d %d %d\n", signs(-1, 2), signs(2, 2), signs(3, -2));
  printf("%ld %g %d\n", many_ties(12), kinds(1.5f, (Lanes){1, 2, 3, 4}, (Half){5, 6, 7, 8}, 200), far(4) + far(1));
}
