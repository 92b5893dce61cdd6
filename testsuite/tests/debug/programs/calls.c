// No parameter of `leaf` is left in a register by the time it stops.

#define KEEP __attribute__((noinline))

volatile long source = 41;
long table[4];

KEEP void stop_here(void) { __asm__ volatile(""); }

KEEP long leaf(long constant, long kept, long *local, long *global, int narrow) {
    source += constant + kept + *local + *global + narrow;
    stop_here();
    return source;
}

KEEP static long relay(long kept, long *local) { return leaf(source ? 2 : 3, kept, local, table, -4); }

long (*volatile pointer)(long, long, long *, long *, int) = leaf;

int main(int count, char **) {
    long local = 9, kept = source + count;
    leaf(1, kept, &local, table, -3);
    relay(kept, &local);
    long (*chosen)(long, long, long *, long *, int) = pointer;
    chosen(5, kept, &local, table, -5);
    return chosen(6, kept, &local, table, -6) == kept;
}
