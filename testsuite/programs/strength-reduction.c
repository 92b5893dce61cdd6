// Loops whose addresses and counters are rewritten: strides, descents, neighbours, early exits and values used later.
#include <stdio.h>

#define OPAQUE __attribute__((noinline))

struct Record {
    long key;
    int parts[3];
    char tag;
};

int numbers[4096];
struct Record records[100];

OPAQUE long column(const int *matrix, long rows, long stride, long first) {
    long sum = 0;
    for (long row = first; row < rows; row++) sum = sum * 3 + matrix[row * stride] - matrix[(row + 1) * stride + 2];
    return sum;
}

OPAQUE void reverse_into(int *to, const int *from, long count) {
    for (long index = count - 1; index >= 0; index--) to[count - 1 - index] = from[index] + from[index + 1];
}

OPAQUE long fields(struct Record *all, long count) {
    long sum = 0;
    for (long index = 0; index != count; index++) {
        if (all[index].key & 4) all[index].parts[2] += all[index + 1].tag;
        sum += all[index].parts[2] ^ all[index].key;
    }
    return sum;
}

// The limit times the stride wraps to zero.
OPAQUE long search(const struct Record *all, unsigned long limit, long key) {
    for (unsigned long index = 0; index != limit; index++)
        if (all[index].key == key) return all[index].parts[0];
    return -1;
}

OPAQUE long last_index(const int *values, long stride, long count) {
    long index = 0;
    while (index != count && values[index * stride] % 17) index++;
    return index;
}

OPAQUE int on_stack(int count, int step) {
    int local[256];
    for (int index = 0; index < 256; index++) local[index] = numbers[index * 5] + numbers[index * 5 + 1000];
    int sum = 0;
    for (long index = 250; count--; index -= step) sum = sum * 5 % 1009 + local[index] + local[index - 2];
    return sum;
}

OPAQUE long unrolled_columns(const int *values, long stride, long count) {
    long sum = 0;
#pragma clang loop vectorize(disable) unroll_count(8)
    for (long index = 0; index < count; index++) sum = sum * 3 % 1009 + values[index * stride + 1] - values[index * stride + count];
    return sum;
}

int main(void) {
    for (unsigned index = 0; index < 4096; index++) numbers[index] = index * 2654435761u >> 20;
    for (int index = 0; index < 100; index++)
        records[index] = (struct Record){index * 7, {numbers[index], 1, index}, index % 9};
    for (volatile int count = 0; count < 24; count += 1 + count / 4) {
        reverse_into(numbers + 2000, numbers + 100, count);
        printf("%ld %ld ", column(numbers, count, 61, 1), column(numbers + 3000, count, -33, 0));
        printf("%ld %ld %ld ", fields(records, count), search(records, 1ul << 61, count * 7), search(records, count, 70));
        printf("%ld ", unrolled_columns(numbers, 57, count));
        printf("%ld %d %d\n", last_index(numbers + 1, 13, count), on_stack(count, 3), numbers[2000 + count / 2]);
    }
}
