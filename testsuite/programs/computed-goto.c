// Catches block addresses, differences of them and jump tables that point at the wrong instruction.
#include <stdio.h>

static __attribute__((noinline)) int by_address(const unsigned char *code) {
    static void *const handlers[] = {&&add, &&twice, &&stop};
    int value = 1;
    goto *handlers[*code++];
add:
    value += 3;
    goto *handlers[*code++];
twice:
    value *= 2;
    goto *handlers[*code++];
stop:
    return value;
}

static __attribute__((noinline)) int by_distance(const unsigned char *code) {
    static const int distances[] = {&&add - &&add, &&twice - &&add, &&stop - &&add};
    int value = 2;
    goto *(&&add + distances[*code++]);
add:
    value += 5;
    goto *(&&add + distances[*code++]);
twice:
    value *= 2;
    goto *(&&add + distances[*code++]);
stop:
    return value;
}

static __attribute__((noinline)) int by_table(int which, int value) {
    switch (which) {
    case 0: return value + 7;
    case 1: return value * 3;
    case 2: return value ^ 0x55;
    case 4: return value << 2;
    case 5: return printf("five\n");
    case 6: return value / 3;
    default: return -1;
    }
}

unsigned char program[] = {0, 1, 1, 0, 1, 2};

int main(void) {
    printf("%d %d\n", by_address(program), by_distance(program));
    for (volatile int which = -1; which < 8; which++) printf("%d\n", by_table(which, 100 + which));
}
