// Catches marks, signatures and zeroed registers that break jumps, unwinding or results.
// cflags: -fstack-protector-all -fstack-clash-protection -fzero-call-used-regs=all -fpatchable-function-entry=3,1
// x86_64: -fcf-protection
// aarch64: -mbranch-protection=bti+pac-ret+leaf+b-key
#include <csetjmp>
#include <cstdio>
#define NI __attribute__((noinline))
static volatile int one = 1;
static jmp_buf buffer;

struct Noisy { int n; ~Noisy() { printf("left %d\n", n); } };
NI int thrower(int n) { volatile char pad[40000]; pad[n] = 1; if (n < 0) return 0; if (n > 1) throw n; return pad[n]; }
NI int middle(int n) { Noisy noisy{n}; return thrower(n) + 1; }
NI int table(int n) {
  switch (n) { case 0: return middle(0); case 1: return puts("one"); case 2: return middle(2); case 3: return n * one; case 4: return putchar('\n'); }
  return -1;
}
NI int computed(int n) { static void *const labels[] = {&&a, &&b}; goto *labels[n]; a: return 10; b: return 20; }
NI void jump() { longjmp(buffer, 7); }
NI void *caller() { return __builtin_return_address(0); }
struct Pair { double d; long l; };
NI Pair pair(double d, long l) { return {d * 2, l + 1}; }
int (*volatile indirect)(int) = computed;
NI int forward(int n) { return indirect(n); }

int main() {
  for (int n = 0; n < 6; n++) try { printf("%d\n", table(n) > 0); } catch (int thrown) { printf("caught %d\n", thrown); }
  if (int code = setjmp(buffer)) printf("back %d\n", code); else jump();
  Pair p = pair(one, one);
  printf("%d %d %g %ld %d\n", forward(0), forward(one), p.d, p.l, (unsigned long)caller() >> 48 == 0);
}
