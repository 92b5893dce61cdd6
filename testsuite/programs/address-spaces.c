// Every kind of access in other address spaces. On x86-64, 256 and 257 count from the bases of gs and fs; on AArch64
// they are ordinary memory, as space 1 is on both.

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define SPACE(n) __attribute__((address_space(n)))
#define NOINLINE __attribute__((noinline))

typedef int Vector __attribute__((vector_size(16)));
typedef int Wide __attribute__((vector_size(64), aligned(16)));
struct Record { char name[21]; };
struct Area {
    unsigned __int128 pair;
    Vector vector;
    Wide wide;
    long double extended;
    double real;
    long words[40];
    int word;
    short half;
    signed char byte;
    _Bool flag;
    struct Record first, second;
    long (*function)(long);
    unsigned low : 5, high : 19;
};

static struct Area area;
static long twice(long x) { return 2 * x; }

#ifdef __x86_64__
#include <sys/syscall.h>
#include <unistd.h>
enum { SET_GS = 0x1001, GS_BASE = 0x12340 };
static uintptr_t base_of(int space) {
    syscall(SYS_arch_prctl, SET_GS, GS_BASE);
    return space == 256 ? GS_BASE : space == 257 ? (uintptr_t)__builtin_thread_pointer() : 0;
}
#else
static uintptr_t base_of(int space) { return 0; }
#endif

static void show(void) {
    long sum = 0;
    for (int i = 0; i < 40; i++) sum = sum * 3 % 1000003 + area.words[i];
    printf("%lx %lx %d %d %Lg %g %ld %d %d %d %d %s %u %u\n", (long)(area.pair >> 64), (long)area.pair, area.vector[2],
           area.wide[13], area.extended, area.real, sum, area.word, area.half, area.byte, area.flag, area.second.name,
           area.low, area.high);
}

#define EXERCISE(n)                                                                                                    \
    NOINLINE long plain##n(SPACE(n) struct Area *p, int count) {                                                       \
        p->pair = p->pair * 3 + ((unsigned __int128)count << 70);                                                      \
        p->vector += (Vector){1, 2, 3, 4};                                                                             \
        p->wide += count;                                                                                              \
        p->extended += count / 4.0L;                                                                                   \
        p->real = p->real * 2 + p->byte;                                                                               \
        p->byte -= 7;                                                                                                  \
        p->half += p->byte;                                                                                            \
        p->flag = !p->flag;                                                                                            \
        p->low += 3;                                                                                                   \
        p->high -= count;                                                                                              \
        p->second = p->first;                                                                                          \
        for (int i = 0; i < count; i++) p->words[i] += i * i;                                                          \
        SPACE(n) long *chosen = p->word & 256 ? &p->words[3] : &p->words[count - 1];                                   \
        return p->function(*chosen);                                                                                   \
    }                                                                                                                  \
    NOINLINE long atomic##n(SPACE(n) struct Area *p) {                                                                 \
        long sum = __atomic_fetch_add(&p->word, 300, __ATOMIC_SEQ_CST);                                                \
        sum += __atomic_fetch_nand(&p->half, 0x5a5, __ATOMIC_SEQ_CST);                                                 \
        sum += __atomic_fetch_max(&p->words[2], 77, __ATOMIC_RELAXED);                                                 \
        sum += __atomic_exchange_n(&p->byte, -3, __ATOMIC_ACQ_REL);                                                    \
        sum += __sync_val_compare_and_swap(&p->words[0], 0, 5);                                                        \
        __atomic_store_n(&p->words[7], sum, __ATOMIC_SEQ_CST);                                                         \
        return sum + __atomic_load_n(&p->word, __ATOMIC_ACQUIRE);                                                      \
    }                                                                                                                  \
    SPACE(n) long counter##n = n;                                                                                      \
    SPACE(n) long *pointer##n = &counter##n;                                                                           \
    static void exercise##n(void) {                                                                                    \
        SPACE(n) struct Area *p = (SPACE(n) struct Area *)((uintptr_t)&area - base_of(n));                             \
        printf("%ld ", plain##n(p, 37));                                                                               \
        printf("%ld ", atomic##n(p));                                                                                  \
        printf("%ld %ld ", *(long *)pointer##n, *(SPACE(n) long *)((uintptr_t)&counter##n - base_of(n)));              \
        area.first.name[n % 8]++;                                                                                      \
        show();                                                                                                        \
    }

EXERCISE(1)
EXERCISE(256)
EXERCISE(257)

int main(void) {
    area.function = twice;
    strcpy(area.first.name, "a name of some size");
    exercise1();
    exercise256();
    exercise257();
#ifdef __x86_64__
    // The thread's segment starts with its own address.
    if (*(void *SPACE(257) *)0 != __builtin_thread_pointer()) return 1;
#endif
    return 0;
}
