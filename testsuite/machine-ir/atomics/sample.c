// Without LSE, each of these updates is a loop of exclusive accesses on AArch64.

int printf(const char *, ...);
long shared = 5;

int main(void) {
    printf("%ld ", __atomic_fetch_add(&shared, 7, __ATOMIC_SEQ_CST));
    printf("%ld ", __atomic_fetch_sub(&shared, 3, __ATOMIC_SEQ_CST));
    printf("%ld ", __atomic_fetch_and(&shared, 12, __ATOMIC_SEQ_CST));
    printf("%ld ", __atomic_fetch_or(&shared, 14, __ATOMIC_SEQ_CST));
    printf("%ld ", __atomic_fetch_xor(&shared, 5, __ATOMIC_SEQ_CST));
    printf("%ld\n", shared);
}
