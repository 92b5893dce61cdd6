// Variables of each kind: in registers, in pieces, in shared slots and in an inlined call.
//
// For the files named `distant-store`, 70 unused additions were put into the IR between the store to
// `later[0]` and its #dbg_assign.

struct pair { long first, second; };

__attribute__((noinline)) int stop_here(volatile int *values) { return values[0]; }

static inline int scaled(int *values, int factor) { return stop_here(values) * factor; }

int main(int count, char **arguments) {
    struct pair pair = {count + 10, count + 20};
    int sum;
    {
        int earlier[2] = {5, count + 5};
        sum = stop_here(earlier);
    }
    int later[2];
    later[0] = count + 6;
    later[1] = 8;
    sum += scaled(later, count + 2);
    return sum * pair.first - pair.second != 265;
}
