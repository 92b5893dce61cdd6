// Calls soft-floats.c, and gives it the routines of a runtime library that passes floats as integers.
#include <math.h>
#include <stdint.h>
#include <stdio.h>

void with_floats(const float *), with_doubles(const double *), with_vectors(float *, int *), with_list(int, ...);
void show(uint64_t bits) { printf("%lx\n", bits); }

#define CAST(from, to, value) ((union { from a; to b; }){value}.b)
#define ROUTINES(f, type, bits) \
    static type f(bits n) { return CAST(bits, type, n); } \
    static bits of_##f(type x) { return CAST(type, bits, x); } \
    bits __add##f##3(bits a, bits b) { return of_##f(f(a) + f(b)); } \
    bits __sub##f##3(bits a, bits b) { return of_##f(f(a) - f(b)); } \
    bits __mul##f##3(bits a, bits b) { return of_##f(f(a) * f(b)); } \
    bits __div##f##3(bits a, bits b) { return of_##f(f(a) / f(b)); } \
    int __eq##f##2(bits a, bits b) { return f(a) != f(b); } \
    int __gt##f##2(bits a, bits b) { return f(a) > f(b); } \
    int __ge##f##2(bits a, bits b) { return f(a) >= f(b) ? 0 : -1; } \
    int __lt##f##2(bits a, bits b) { return f(a) < f(b) ? -1 : 0; } \
    int __le##f##2(bits a, bits b) { return !(f(a) <= f(b)); } \
    int __unord##f##2(bits a, bits b) { return isunordered(f(a), f(b)); } \
    int32_t __fix##f##si(bits a) { return f(a); } \
    int64_t __fix##f##di(bits a) { return f(a); } \
    uint32_t __fixuns##f##si(bits a) { return f(a); } \
    uint64_t __fixuns##f##di(bits a) { return f(a); } \
    bits __floatsi##f(int32_t n) { return of_##f(n); } \
    bits __floatdi##f(int64_t n) { return of_##f(n); } \
    bits __floatunsi##f(uint32_t n) { return of_##f(n); } \
    bits __floatundi##f(uint64_t n) { return of_##f(n); }

ROUTINES(sf, float, uint32_t)
ROUTINES(df, double, uint64_t)
uint64_t __extendsfdf2(uint32_t a) { return of_df(sf(a)); }
uint32_t __truncdfsf2(uint64_t a) { return of_sf(df(a)); }

int main(void) {
    static const double pairs[][2] = {{1.5, -2.25}, {0.1, 3}, {7, 7}, {NAN, 1}, {-INFINITY, 100.5}, {1e-30, -0.5}};
    for (int at = 0; at < 6; at++) {
        with_floats((float[]){pairs[at][0], pairs[at][1]});
        with_doubles(pairs[at]);
    }
    _Alignas(16) float f[8] = {1, 2, 3, 4, 4, 1.5, 3.25, 0};
    _Alignas(16) int n[8] = {1, -2, 3, 4, 6, 7, 8, -9};
    with_vectors(f, n);
    for (int at = 0; at < 4; at++)
        printf("%a %d\n", f[at], n[at]);
    with_list(10, 1l, 2l, 3l, 4l, 5l, 6l, 7l, 8l, 9l, 10l);
}
