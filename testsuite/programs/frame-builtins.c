// Catches builtins that read the wrong frame or register, and a jump that loses saved registers.
// cflags: -fno-omit-frame-pointer -fno-optimize-sibling-calls
#include <fenv.h>
#include <stdio.h>
#define NI __attribute__((noinline))
static void *volatile frames[2], *volatile returns[2];
static volatile long one = 1;

NI void third(void) {
  printf("%d %d\n", __builtin_frame_address(1) == frames[1], __builtin_frame_address(2) == frames[0]);
  printf("%d %d\n", __builtin_return_address(1) == returns[1], __builtin_return_address(2) == returns[0]);
}
NI void second(void) { frames[1] = __builtin_frame_address(0), returns[1] = __builtin_return_address(0), third(); }
NI void first(void) { __builtin_unwind_init(); frames[0] = __builtin_frame_address(0), returns[0] = __builtin_return_address(0), second(); }

#ifdef __x86_64__
register unsigned long stack __asm__("rsp");
static void *buffer[5];
NI void leap(long n) { __asm__ volatile("xor %%ebx, %%ebx; xor %%r12d, %%r12d" ::: "rbx", "r12"); __builtin_longjmp(buffer, 1); }
NI long land(long a, long b) { long kept = a * b + one; if (__builtin_setjmp(buffer)) return kept + a; leap(a); return 0; }
// The stack is misaligned at the call.
__attribute__((force_align_arg_pointer)) NI long realigned(long a, long b, long c, long d, long e, long f, long g) {
  _Alignas(16) volatile char local[16];
  void *volatile address = (void *)local;
  return ((unsigned long)address & 15) + g;
}
NI long special(void) {
  long result, kept = one * 100;
  __asm__ volatile("sub $128, %%rsp; push $9; call realigned; add $136, %%rsp" : "=a"(result) :: "rdi", "rsi", "rdx", "rcx", "memory");
  return land(one + 2, one + 4) + kept + result;
}
#else
#include <arm_acle.h>
register unsigned long stack __asm__("sp");
NI long special(void) {
  __arm_wsr64("fpsr", 1), __isb(15), __dmb(11), __yield();
  return __arm_rsr64("fpsr") + ((void *)__arm_rsr64("3:3:13:0:2") == __builtin_thread_pointer());
}
#endif

int main(void) {
  static _Thread_local char local;
  char here, code[8];
  first();
  printf("%ld %d\n", special(), (unsigned long)&here - stack < 4096);
  printf("%d\n", __builtin_labs((char *)__builtin_thread_pointer() - &local) < 4096);
  printf("%d\n", (unsigned long)((char *)__builtin_dwarf_cfa() - (char *)__builtin_frame_address(0)) < 4096);
  __builtin___clear_cache(code, code + 8);
  unsigned long long start = __builtin_readcyclecounter();
  printf("%d\n", __builtin_readcyclecounter() >= start);
  for (int mode = 3; mode >= 0; mode--) {
    __builtin_set_flt_rounds(mode);
    volatile float tiny = 1e-20f;
    volatile long double tinier = 1e-40L;
    printf("%d %d %d %d %d\n", __builtin_flt_rounds(), fegetround() == FE_UPWARD, 1 + tiny > 1, 1 - tiny < 1, 1 + tinier > 1);
  }
}
