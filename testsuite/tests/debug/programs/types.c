// gdb: up
// gdb: info args
// gdb: info locals
// gdb: ptype struct record
// gdb: whatis table
// gdb: print *list->next
// gdb: print origin
// gdb: print table
// gdb: print (unsigned long)&aligned % 64
// gdb: backtrace
// gdb: down
// gdb: finish
// gdb: tbreak inspect:done
// gdb: step
// gdb: backtrace
// gdb: next
// gdb: print doubled + calls
// gdb: finish
// gdb: continue
// gdb: print twice::calls
// shows: big = {name = "big\000\000\000\000", kind = SQUARE, small = 5, signed_bits = -3, {whole = 7,
// shows: lengths = {0, 10, 20}
// shows: shadow = 2
// shows: $5 = 7
// shows: twice (value=3) at types.c
// shows: Value returned is $6 = 6

enum kind { ROUND, SQUARE = 4, ODD = -1 };
typedef struct { double x, y; } point;

struct record {
    char name[8];
    enum kind kind;
    unsigned small : 3;
    int signed_bits : 4;
    union { int whole; unsigned char bytes[4]; };
    const struct record *next;
    int (*callback)(int);
};

const point origin = {1.5, -2};
static short table[2][3] = {{1, 2, 3}, {4, 5, 6}};
__thread int first_per_thread = 1, per_thread = 2;

void stop_here(void) {}

static int twice(int value) {
    static int calls;
    int doubled = value * 2 + calls++;
    return doubled;
}

int inspect(struct record big, point place, const struct record *list, int count, long double exact, ...) {
    _Alignas(64) int aligned = 64;
    __int128 wide = (__int128)1 << 100;
    float __attribute__((vector_size(16))) lanes = {1, 2, 3, 4};
    int shadow = 1, lengths[count];
    for (int index = 0; index < count; index++) lengths[index] = 10 * index;
    {
        int shadow = 2;
        stop_here();
        table[0][0] += shadow * twice(count);
    }
    if (count) goto done;
    shadow = 5;
done:
    return shadow + aligned + big.whole + place.x + list->small + exact + lanes[0] + lengths[1] + (wide > 0) + per_thread;
}

int main(void) {
    struct record last = {"last", ODD}, big = {"big", SQUARE, 5, -3, {7}, &last, twice};
    return inspect(big, origin, &big, 3, 0.25L) == 0;
}
