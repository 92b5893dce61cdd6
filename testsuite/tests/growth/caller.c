// Calls a shape's function with several keys, and prints a hash of all that it does.
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unwind.h>

enum { WORDS = 1 << 14 };

void f(const uint64_t *in, uint64_t *out, const uint64_t *key);

static _Alignas(16) uint64_t in[WORDS], out[WORDS];
static uint64_t hash, key, calls;
static jmp_buf unwound;

void effect(uint64_t number) { hash = (hash ^ number ^ hash >> 29) * 0x9e3779b97f4a7c15; }

void list(uint64_t count, ...) {
    va_list numbers;
    va_start(numbers, count);
    while (count--) effect(va_arg(numbers, uint64_t));
    va_end(numbers);
}

static _Unwind_Reason_Code stop(int version, _Unwind_Action actions, _Unwind_Exception_Class kind,
                                struct _Unwind_Exception *exception, struct _Unwind_Context *context, void *data) {
    if (actions & _UA_END_OF_STACK) longjmp(unwound, 1);
    return _URC_NO_REASON;
}

// It unwinds when it has been called twice as often as the key says.
uint64_t source(void) {
    static struct _Unwind_Exception exception;
    if (calls++ == 2 * key) _Unwind_ForcedUnwind(&exception, stop, NULL);
    return calls * 0x123456789;
}

int main(void) {
    static const uint64_t keys[] = {0, 1, 2, 7, 130, 255, 421, 598, 599, 100000, 100001};
    static size_t trial;
    for (size_t n = 0; n < WORDS; n++) in[n] = (n + 1) * 0x0101010100010003;
    for (trial = 0; trial < sizeof keys / sizeof *keys; trial++) {
        key = keys[trial];
        hash = calls = 0;
        memset(out, 0, sizeof out);
        if (!setjmp(unwound)) f(in, out, &key);
        for (size_t n = 0; n < WORDS; n++) effect(out[n]);
        printf("%llu: %llx\n", (unsigned long long)key, (unsigned long long)hash);
    }
}
