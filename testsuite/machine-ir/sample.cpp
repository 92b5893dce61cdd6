// Small, but it needs every table of a machine function: slots, constants, a jump table, assembly and landing pads.

extern "C" int printf(const char *, ...);

thread_local int bonus = 3;

static inline int twice(int value) {
    asm("/* %0 */" : "+r"(value));
    return 2 * value;
}

[[gnu::noinline]] static int check(int value) {
    if (value == 7) throw value;
    return value;
}

extern "C" [[gnu::noinline]] int total(const int *values, int count) {
    int sum = 0;
    for (int index = 0; index < count; index++) {
        switch (values[index]) {
        case 1: sum += check(index); break;
        case 2: sum = twice(sum); break;
        case 3: sum += bonus; break;
        case 4: sum *= 5; break;
        case 5: sum ^= 255; break;
        }
    }
    return sum;
}

int main() {
    int values[] = {3, 2, 1, 9, 3, 1, 4, 5, 3, 2, 2}, sum = total(values, 7);
    try {
        sum = total(values, 6) + sum + 149;
        check(sum - 238);
    } catch (int caught) {
        printf("caught %d, total %d, scaled %g\n", caught, sum, sum * 1.5);
    }
}
