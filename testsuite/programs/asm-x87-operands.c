// Operands on the x87 stack. Each statement runs often enough to overflow the stack if it left anything there.
// cflags: -w
#include <stdio.h>

#ifdef __x86_64__
#define NOINLINE __attribute__((noinline))

NOINLINE long double root(long double x) { __asm__("fsqrt" : "+t"(x)); return x; }
NOINLINE float magnitude(float x) { __asm__("fabs" : "=t"(x) : "0"(x)); return x; }
NOINLINE long rounded(long double x) { long r; __asm__("fistpll %0" : "=m"(r) : "t"(x) : "st"); return r; }
NOINLINE int rounded_in_place(double x) { int r; __asm__("fistl %0" : "=m"(r) : "t"(x)); return r; }
NOINLINE double angle(double y, double x) { double r; __asm__("fpatan" : "=t"(r) : "0"(x), "u"(y) : "st(1)"); return r; }
NOINLINE double from_memory(int x) { double r; __asm__("fildl %1" : "=t"(r) : "m"(x)); return r; }

NOINLINE long double remainder_of(long double x, long double y) {
    unsigned short status;
    do __asm__("fprem; fnstsw %%ax" : "+t"(x), "=a"(status) : "u"(y));
    while (status & 0x400);
    return x;
}

NOINLINE double two_outputs(double x) {
    double sine, cosine, unused;
    __asm__("fsincos" : "=t"(cosine), "=u"(sine) : "0"(x));
    __asm__("fxtract" : "=t"(unused), "=u"(x) : "0"(x * 64));
    __asm__ volatile("fld1; fldpi" : "=t"(unused), "=u"(unused));
    return 10 * sine + cosine + x;
}

NOINLINE long double anywhere(long double x, double y, float z) {
    long double copy;
    __asm__("fmul %1, %0; fadd %2, %0" : "+&t"(x) : "f"(y), "f"(z));
    __asm__("fld %1; fchs" : "=&t"(copy) : "f"(x));
    return copy;
}

NOINLINE double both_updated(double x, double y) {
    __asm__("fxch %1" : "+t"(x), "+u"(y));
    return x / y;
}

NOINLINE int is_above(long double x, long double y) {
    int above, again;
    __asm__("fucomi %2, %1" : "=@cca"(above) : "t"(x), "u"(y));
    __asm__("fucompp; fnstsw %%ax" : "=a"(again) : "t"(x), "u"(y) : "st", "st(1)");
    return 2 * above + !(again & 0x4500);
}

int main(void) {
    for (int i = 1; i <= 12; i++) {
        printf("%.15Lg %g %ld %d ", root(i), magnitude(3.5f - i), rounded(i * 6.75L), rounded_in_place(i / -3.0));
        printf("%g %g %Lg ", angle(i, 2), from_memory(-i), remainder_of(1e30L * i, 7));
        printf("%g %Lg %g %d\n", two_outputs(i), anywhere(i, 2.5, 0.25f), both_updated(i, 3), is_above(i, 6));
    }
}
#else
int main(void) { puts("no x87"); }
#endif
