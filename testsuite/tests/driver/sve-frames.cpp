// Scalable vectors in frames of every kind, across calls, throws and jumps, and in inline assembly.
#include <arm_neon_sve_bridge.h>
#include <arm_sve.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unwind.h>

#define OPAQUE __attribute__((noinline))
#define SHOW(expression) printf("%s = %ld\n", #expression, (long)(expression))

static volatile int one = 1;
thread_local int calls;

OPAQUE long sum(svint32_t vector) { return svaddv(svptrue_b32(), vector); }
OPAQUE svint32_t steps(int first) { return svindex_s32(first, one + 2); }
OPAQUE void touch(void *memory) { asm volatile("" ::"r"(memory) : "memory"); }

// The ordinary convention keeps no more than the low halves of eight registers.
OPAQUE void ruin() {
    asm volatile("mov z8.b, -1\n mov z9.b, -1\n mov z16.b, -1\n mov z23.b, -1\n pfalse p4.b\n pfalse p15.b"
                 ::: "z8", "z9", "z16", "z23", "p4", "p15");
}

OPAQUE long across_calls(int first) {
    svint32_t a = steps(first), b = steps(first + 1);
    svbool_t odd = svcmpne(svptrue_b32(), svand_x(svptrue_b32(), a, 1), 0);
    ruin();
    calls++;
    return sum(svadd_m(odd, a, b)) + calls;
}

OPAQUE long mixed_slots(int first, long, long, long, long, long, long, long, long stacked, long last) {
    char near[24], far[70000];
    svint32_t vector = steps(first);
    svbool_t predicate = svwhilelt_b32(0, first);
    svint32x3_t tuple = svcreate3(vector, steps(2), steps(3));
    memset(near, 1, sizeof near), memset(far, 2, sizeof far);
    touch(near), touch(&vector), touch(&predicate), touch(&tuple), touch(far);
    return sum(svsel(predicate, vector, svget3(tuple, 2))) + near[23] + far[69999] + stacked * last;
}

OPAQUE long aligned_and_dynamic(int length) {
    alignas(256) char aligned[256];
    char dynamic[length];
    svint32_t vector = steps(length);
    memset(aligned, 3, sizeof aligned), memset(dynamic, 4, length);
    touch(aligned), touch(dynamic), touch(&vector);
    return sum(vector) + aligned[255] + dynamic[length - 1] + ((long)aligned & 255);
}

#define EIGHT(make, base) make(base##0) make(base##1) make(base##2) make(base##3) make(base##4) make(base##5) make(base##6) make(base##7)
#define MANY(make) EIGHT(make, 1) EIGHT(make, 2) EIGHT(make, 3) EIGHT(make, 4) EIGHT(make, 5) EIGHT(make, 6)

// Its slots lie further apart than any instruction reaches.
OPAQUE long many_slots() {
#define DEFINE(n) svint32x4_t tuple##n = svcreate4(steps(n), steps(1), steps(2), steps(-n)), spare##n; \
    svbool_t mask##n = svwhilelt_b32(n % 7, 9); touch(&tuple##n), touch(&spare##n), touch(&mask##n);
    MANY(DEFINE)
    long total = 0;
#define USE(n) total = total * 3 % 1000003 + sum(svsel(mask##n, svget4(tuple##n, 0), svget4(tuple##n, 3)));
    MANY(USE)
    return total;
}

OPAQUE long variadic(svint32_t vector, int count, ...) {
    va_list list;
    va_start(list, count);
    touch(&vector);
    long total = sum(vector);
    while (count--) total += va_arg(list, long) + (long)va_arg(list, double);
    va_end(list);
    return total;
}

OPAQUE svint32_t thrower(svint32_t vector) {
    touch(&vector);
    ruin();
    if (one) throw (int)sum(vector);
    return vector;
}

OPAQUE long catcher(double kept) {
    svint32_t before = steps(5);
    double doubled = kept * 2;
    try {
        return sum(svadd_x(svptrue_b32(), thrower(steps(7)), before));
    } catch (int thrown) {
        return thrown + sum(before) + (long)doubled;
    }
}

// It relies on the unwinder to restore what `thrower` has saved as part of a scalable register.
OPAQUE svint32_t relay() { return thrower(steps(1)); }
OPAQUE void plain_thrower() { relay(); }
OPAQUE long plain_catcher(double kept) {
    double tripled = kept * 3;
    try {
        plain_thrower();
    } catch (int) {
    }
    return tripled;
}

OPAQUE int depth(svint32_t vector, int levels) {
    touch(&vector);
    int frames = 0;
    if (levels) frames = depth(vector, levels - 1);
    else _Unwind_Backtrace([](_Unwind_Context *, void *count) { return ++*(int *)count, _URC_NO_REASON; }, &frames);
    touch(&vector);
    return frames;
}

static jmp_buf escape;
OPAQUE void jump(svint32_t vector) { touch(&vector), longjmp(escape, 1); }
OPAQUE long jumper() {
    svint32_t vector = steps(4);
    touch(&vector);
    if (!setjmp(escape)) jump(steps(9));
    return sum(vector);
}

OPAQUE long assembly(svint32_t a, svint32_t b, svbool_t chosen) {
    svbool_t greater, low = chosen;
    svint32_t scaled = a;
    asm("cmpgt %0.s, %1/z, %2.s, %3.s" : "=Upa"(greater) : "Upl"(chosen), "w"(a), "w"(b) : "cc");
    asm("add %0.s, %1/m, %0.s, %2.s" : "+w"(a) : "Upl"(greater), "w"(b));
    asm("mla %0.s, %1.s, %2.s[1]" : "+w"(scaled) : "w"(a), "y"(b));
    asm("not %0.b, %1/z, %0.b" : "+Uph"(low) : "Upa"(svptrue_b32()));
    int first;
    asm("fmov %w0, %s1" : "=r"(first) : "w"(scaled));
    return sum(svsel(low, a, scaled)) + first;
}

OPAQUE long bridge(int32x4_t narrow) {
    svint32_t wide = svset_neonq(steps(0), narrow);
    return sum(wide) + vaddvq_s32(svget_neonq(svrev(wide))) + sum(svdup_neonq(narrow));
}

OPAQUE long length_of(const char *text) {
    for (long length = 0;;) {
        svsetffr();
        svuint8_t bytes = svldff1(svptrue_b8(), (const uint8_t *)text + length);
        svbool_t loaded = svrdffr(), ends = svcmpeq(loaded, bytes, 0);
        length += svcntp_b8(loaded, svbrkb_z(loaded, ends));
        if (svptest_any(loaded, ends)) return length;
    }
}

int main() {
    SHOW(svcntb());
    SHOW(across_calls(one));
    SHOW(mixed_slots(3, 0, 0, 0, 0, 0, 0, 0, 11, 13));
    SHOW(aligned_and_dynamic(one + 5000));
    SHOW(many_slots());
    SHOW(variadic(steps(1), 9, 1L, 1., 2L, 2., 3L, 3., 4L, 4., 5L, 5., 6L, 6., 7L, 7., 8L, 8., 9L, 9.));
    SHOW(catcher(one * 100));
    SHOW(plain_catcher(one * 100));
    SHOW(depth(steps(0), 5) - depth(steps(0), 0));
    SHOW(jumper());
    SHOW(assembly(steps(3), svrev(steps(0)), svwhilelt_b32(0, 7)));
    SHOW(bridge(vdupq_n_s32(one + 6)));
    char *pages = (char *)mmap(0, 2 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + (1 << 16), 1 << 16, PROT_NONE);
    memset(pages, 'x', (1 << 16) - 1);
    SHOW(length_of(pages + (1 << 16) - 101));
}
