// More live values than registers, in loops, branches and inlined calls. No value is the same twice, so that a stale
// one shows. Variables are scalars or flat structs, and all those in scope are assigned before each probe.

#ifndef ROUNDS
#define ROUNDS 6
#endif
#ifndef PADDING
#define PADDING ""
#endif

typedef unsigned long word;
struct pair { word low, high; };

volatile word seed = 0x9e3779b97f4a7c15, sink;
struct pair *volatile escaped;

// Destroys the registers that a call may.
__attribute__((noinline)) void probe(void) {
    __asm__ volatile(""
#ifdef __x86_64__
        ::: "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory"
#else
        ::: "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "memory"
#endif
    );
    sink = seed * 3;
}

__attribute__((noinline)) void finished(void) { sink = 0; }

static inline __attribute__((always_inline)) word mix(word value, unsigned char shift) {
    word mixed = value * 0x2545f4914f6cdd1d;
    probe();
    mixed ^= mixed >> (shift % 32 + 1);
    probe();
    return mixed + value;
}

// Its frame is needed on only one path.
__attribute__((noinline)) word early(word key, int steps) {
    if (steps == 0) return key;
    probe();
    return key * 5 + steps;
}

__attribute__((noinline)) word work(word first, int narrow, double scale) {
    word a = first + seed, b = a * 3, c = b ^ seed, d = c + a, e = d * 7, f = e ^ b, g = f + seed, h = g * 11;
    word i = h ^ c, j = i + d, k = j * 13, l = k ^ e, sum = 1;
    struct pair split = {a + 1, b + 2}, kept = {c, d};
    _Bool odd = first & 1;
    short small = narrow * 1001;
    escaped = &kept;
    for (int round = 0; round < ROUNDS; round++) {
        word old = a, ahead = b + 8;
        probe();
        __asm__ volatile(PADDING);
        a = b + sum, b = old ^ l;
        if ((a >> 20 & 1) != odd) {
            word inner = c * d;
            c = e + inner;
            probe();
            split.low += g;
        } else {
            d = mix(f, small);
            split.high ^= h;
        }
        kept.low += early(i, round & 1);
        scale = scale * 1.5 + round;
        odd = !odd, small += 77;
        probe();
        e += ahead, f ^= a, g += b, h ^= c, i += d, j ^= e, k += f, l ^= g;
        sum += mix(j + k, round) + escaped->low;
        probe();
    }
    narrow -= 3;
    probe();
    return sum + split.low * split.high + (word)scale + small + narrow + a + b + c + d + e + f + g + h + i + j + k + l;
}

int main(void) {
    sink = work(seed + 1, (short)seed, (unsigned char)seed);
    finished();
    return 0;
}
