// Runs each generated function and prints its name with a hash of what it wrote, or with any argument the bytes.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

enum { ROUNDS = 8 };

extern struct row {
    const char *name;
    void (*function)(unsigned char *out, long round);
    long bytes;
} __start_functions[], __stop_functions[];

static sigjmp_buf escape;

static void give_up(int signal) { siglongjmp(escape, signal); }

static _Unwind_Reason_Code go_on(int version, _Unwind_Action actions, _Unwind_Exception_Class class,
                                 struct _Unwind_Exception *exception, struct _Unwind_Context *context, void *data) {
    if (actions & _UA_END_OF_STACK) raise(SIGTRAP);
    return _URC_NO_REASON;
}

// Unwinds to the nearest landing pad, which never resumes.
void throw_if(_Bool condition) {
    static struct _Unwind_Exception exception;
    if (condition) _Unwind_ForcedUnwind(&exception, go_on, 0);
}

static void run(const struct row *row, int is_verbose) {
    unsigned char *out = malloc(row->bytes + 64);
    unsigned long hash = 0;
    for (int round = 0; round < ROUNDS; round++) {
        memset(out, 0xaa, row->bytes + 64);
        row->function(out, round);
        for (long i = 0; i < row->bytes + 64; i++) hash = (hash ^ hash >> 32 ^ out[i]) * 0x100000001b3;
        if (!is_verbose) continue;
        for (long i = 0; i < row->bytes; i++) printf("%02x", out[i]);
        puts("");
    }
    printf("%s %lx\n", row->name, hash);
    free(out);
}

int main(int count, char **arguments) {
    int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGALRM};
    for (int i = 0; i < sizeof signals / sizeof *signals; i++) signal(signals[i], give_up);
    for (struct row *volatile row = __start_functions; row < __stop_functions; row++) {
        alarm(10);
        if (sigsetjmp(escape, 1)) printf("%s crashed\n", row->name);
        else run(row, count > 1);
    }
}
