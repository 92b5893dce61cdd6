// Two arrays share a slot, and `sum` lives in a register.

__attribute__((noinline)) int first_of(volatile int *values) { return values[0]; }

int main(void) {
    int sum;
    {
        int earlier[4] = {5, 6, 7, 8};
        sum = first_of(earlier);
    }
    int later[4] = {1, 2, 3, 4};
    return sum + first_of(later) != 6;
}
