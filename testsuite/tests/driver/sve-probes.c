// Tells whether a frame whose scalable part is larger than the stack steps over the guard page.
#include <arm_sve.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { PAGE = 4096, BELOW = 1 << 20, STACK = 2 * PAGE };
static char *guard;

static void caught(int signal, siginfo_t *info, void *context) {
    dprintf(1, (unsigned long)((char *)info->si_addr - guard) < PAGE ? "stopped\n" : "elsewhere\n");
    _exit(0);
}

#define TUPLE(number) svint8x4_t tuple##number; __asm__ volatile("" ::"r"(&tuple##number));
#define EIGHT(n) TUPLE(n##0) TUPLE(n##1) TUPLE(n##2) TUPLE(n##3) TUPLE(n##4) TUPLE(n##5) TUPLE(n##6) TUPLE(n##7)
#define MANY(n) EIGHT(n##0) EIGHT(n##1) EIGHT(n##2) EIGHT(n##3) EIGHT(n##4) EIGHT(n##5) EIGHT(n##6) EIGHT(n##7)

static void large(void) {
    MANY(1) MANY(2) MANY(3) MANY(4) MANY(5) MANY(6)
    getpid();
}

int main(void) {
    static char spare[1 << 16];
    char *memory = mmap(0, BELOW + PAGE + STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(guard = memory + BELOW, PAGE, PROT_NONE);
    sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = caught, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
    ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = guard + PAGE, .ss_size = STACK}, inner.uc_link = &outer;
    makecontext(&inner, large, 0);
    swapcontext(&outer, &inner);
    puts("missed");
}
