// Catches a guard that is missing, that lies away from the arrays, or that is not checked before every way out.
// cflags: -fstack-protector-strong -fstack-clash-protection
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#define NI __attribute__((noinline))

void __stack_chk_fail(void) { _exit(42); }
NI void fill(void *start, long count) { while (count--) ((volatile char *)start)[count] = 'x'; }
NI long next(long x) { static volatile long sum; return sum += x; }

NI long bytes(long extra) { char a[32]; fill(a, sizeof a + extra); return a[3]; }
NI long words(long extra) { int a[1]; fill(a, sizeof a + extra); return a[0]; }
NI long member(long extra) { struct { long n; struct { char a[24]; } in; } s; fill(s.in.a, 24 + extra); return s.in.a[1]; }
NI long scalar(long extra) { long x; fill(&x, sizeof x + extra); return x & 1; }
NI long large(long extra) { char a[30000]; fill(a, sizeof a + extra); return a[29999]; }
NI long exits(long extra) { char a[16]; fill(a, 16 + extra); if (next(0) > 9) return 1; return a[0] ? 2 : next(1); }
NI long tail(long extra) { { char a[16]; fill(a, 16 + extra); } __attribute__((musttail)) return next(extra); }
// An overrun reaches the guard before it reaches other locals.
NI long neighbours(long extra) {
  long before = 5; char small[4]; char a[64]; long after = 6;
  fill(&before, 0), fill(&after, 0), fill(small, 4), fill(a, 64 + extra);
  if (before != 5 || after != 6 || small[3] != 'x') _exit(1);
  return 0;
}

int main(void) {
  long (*const all[])(long) = {bytes, words, member, scalar, large, exits, tail, neighbours};
  for (unsigned i = 0; i < sizeof all / sizeof *all; i++)
    for (long extra = 0; extra <= 16; extra += 16) {
      fflush(stdout);
      if (!fork()) all[i](extra), _exit(0);
      int status;
      wait(&status);
      printf("%u %ld: %d\n", i, extra, WIFEXITED(status) ? WEXITSTATUS(status) : -1);
    }
}
