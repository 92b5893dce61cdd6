// `later` is in scope while `earlier` uses the memory that they share.

__attribute__((noinline)) void probe(int *values) { __asm__ volatile("" : : "r"(values) : "memory"); }

__attribute__((noinline)) void finished(void) { __asm__ volatile(""); }

int main(void) {
    {
        int earlier[4] = {5, 6, 7, 8};
        probe(earlier);
    }
    int later[4] = {1, 2, 3, 4};
    probe(later);
    finished();
    return 0;
}
