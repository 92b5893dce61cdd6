// The magnitude of a difference, which AArch64 computes in one instruction.
#include <stdio.h>

#define NI __attribute__((noinline))
typedef float Floats __attribute__((vector_size(16)));
typedef double Doubles __attribute__((vector_size(16)));

NI float single(float a, float b) { return __builtin_fabsf(a - b); }
NI double twice(double a, double b) { return __builtin_fabs(a - b); }

NI Floats four(Floats a, Floats b) {
    Floats d = a - b;
    for (int i = 0; i < 4; i++) d[i] = __builtin_fabsf(d[i]);
    return d;
}

NI Doubles two(Doubles a, Doubles b) {
    Doubles d = a - b;
    for (int i = 0; i < 2; i++) d[i] = __builtin_fabs(d[i]);
    return d;
}

int main(void) {
    const double values[] = {0.0, -0.0, 1.5, -2.25, 1e30, __builtin_inf()};
    for (int i = 0; i < 6; i++) {
        for (int j = 0; j < 6; j++) {
            double a = values[i], b = values[j];
            Floats f = four((Floats){a, b, 1, a}, (Floats){b, a, b, 2});
            Doubles d = two((Doubles){a, b}, (Doubles){b, 3});
            printf("%a %a %a %a %a %a %a %a\n", single(a, b), twice(a, b), f[0], f[1], f[2], f[3], d[0], d[1]);
        }
    }
}
