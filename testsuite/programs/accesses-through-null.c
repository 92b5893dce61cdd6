// Catches a refusal or loss of accesses to constant addresses, to which LLVM gives alignments of up to 2^32.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
static sigjmp_buf resume;
static void *volatile faulted;
static void handler(int signal, siginfo_t *info, void *context) {
  faulted = info->si_addr;
  siglongjmp(resume, 1);
}
struct block { long words[3]; };
static void store(void) { *(volatile int *)0 = 1; }
static void load(void) { (void)*(volatile long *)0; }
static void high(void) { *(volatile short *)0x7f80000000 = 1; }
static void update(void) { __atomic_fetch_add((volatile int *)0x7f00000000, 1, __ATOMIC_SEQ_CST); }
static void clear(void) { __builtin_memset((void *)0x7f00000000, 0, sizeof(struct block)); }
int main(void) {
  struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO};
  sigaction(SIGSEGV, &action, 0);
  void (*volatile accesses[])(void) = {store, load, high, update, clear};
  for (volatile int i = 0; i < 5; i++) {
    if (!sigsetjmp(resume, 1)) accesses[i](), puts("no fault");
    else printf("%lx\n", (unsigned long)faulted >> 12);
  }
  return 0;
}
