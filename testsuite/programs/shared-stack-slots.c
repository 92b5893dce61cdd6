// Locals with separate lifetimes share memory, and those whose lifetimes meet never do.
#include <stdio.h>
#include <string.h>

__attribute__((noinline)) void fill(char *bytes, int value, size_t size) { memset(bytes, value, size); }

__attribute__((noinline)) int total(const char *bytes, size_t size) {
    int sum = 0;
    while (size--) sum += *bytes++;
    return sum;
}

#define LOCAL(name, size, value) char name[size]; fill(name, value, size)
#define TOTAL(name) total(name, sizeof name)

__attribute__((noinline)) int overlapping(int rounds) {
    int sum = 0;
    LOCAL(outer, 40, 1);
    for (int round = 0; round < rounds; round++) {
        LOCAL(each, 24, round);
        if (round & 1) {
            LOCAL(odd, 64, 3);
            sum += TOTAL(odd);
        } else {
            _Alignas(16) LOCAL(even, 17, 5);
            LOCAL(beside, 33, 7);
            sum += TOTAL(even) * 3 + TOTAL(beside) + ((unsigned long)even & 15);
        }
        sum = sum * 3 + TOTAL(each);
    }
    LOCAL(after, 100, 9);
    return sum + TOTAL(outer) + TOTAL(after);
}

int main(void) {
    printf("%d %d\n", overlapping(1), overlapping(6));
}
