// Vectors of 16-bit floats travel in vector registers, as in gcc's code.
// x86_64: -mf16c
#include <stdio.h>

typedef _Float16 h8 __attribute__((vector_size(16)));
typedef _Float16 h4 __attribute__((vector_size(8)));
typedef float f8 __attribute__((vector_size(32)));

h8 peer_reverse(int, h8, h8);
volatile h8 seed = {1, -2.5, 3, 0.1, 60000, -6, 7e-6, 8};

int main(void) {
    h8 a = seed, b = peer_reverse(1, a * a, a / 3);
    h4 low = __builtin_shufflevector(a, b, 0, 9, 2, 11) + __builtin_shufflevector(a, b, 12, 5, 14, 7);
    f8 wide = __builtin_convertvector(b, f8) * 1.001f;
    h8 back = __builtin_convertvector(wide, h8);
    for (int lane = 0; lane < 8; lane++) printf("%a %a %a\n", wide[lane], (double)back[lane], (double)low[lane % 4]);
}
