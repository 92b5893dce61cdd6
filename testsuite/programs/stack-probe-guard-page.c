// Catches a frame or an alloca that steps over a guard page.
// cflags: -fstack-clash-protection
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#define NI __attribute__((noinline))
enum { PAGE = 4096, BELOW = 1 << 20, STACK = 2 * PAGE };

static char *guard;
static volatile long size = 100000;
static void caught(int signal, siginfo_t *info, void *context) { _exit((unsigned long)((char *)info->si_addr - guard) < PAGE); }
NI void touch(volatile char *p) { *p = 1; }
NI void few(void) { char a[4 * PAGE]; touch(a); }
NI void many(void) { char a[50 * PAGE + 40]; touch(a); }
NI void leaf(void) { volatile char a[50 * PAGE]; a[size & 1] = 1; }
NI void dynamic(void) { char a[size]; touch(a); }
NI void aligned(void) { _Alignas(8 * PAGE) char a[8 * PAGE]; touch(a); }

int main(void) {
  static char spare[1 << 16];
  char *memory = mmap(0, BELOW + PAGE + STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(guard = memory + BELOW, PAGE, PROT_NONE);
  sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = caught, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
  void (*const all[])(void) = {few, many, leaf, dynamic, aligned};
  for (int i = 0; i < 5; i++) {
    fflush(stdout);
    if (!fork()) {
      ucontext_t outer, inner;
      getcontext(&inner);
      inner.uc_stack = (stack_t){.ss_sp = guard + PAGE, .ss_size = STACK}, inner.uc_link = &outer;
      makecontext(&inner, all[i], 0);
      swapcontext(&outer, &inner);
      _exit(0);
    }
    int status;
    wait(&status);
    printf("%d %s\n", i, WIFEXITED(status) && WEXITSTATUS(status) ? "stopped" : "missed");
  }
}
