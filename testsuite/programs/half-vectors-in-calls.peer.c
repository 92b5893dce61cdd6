// Integer lanes travel alike, and every gcc has them.
typedef short s8 __attribute__((vector_size(16)));

s8 peer_reverse(int start, s8 a, s8 b) {
    s8 result;
    for (int lane = 0; lane < 8; lane++) result[lane] = (lane + start) % 2 ? a[7 - lane] : b[7 - lane];
    return result;
}
