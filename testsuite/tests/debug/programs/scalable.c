// Scalable variables, and ordinary ones beyond them in the frame.
#include <arm_sve.h>

__attribute__((noinline)) void stop_here(void *memory) { __asm__ volatile("" ::"r"(memory) : "memory"); }

__attribute__((noinline)) int inner(svint32_t given) {
    int before = 41;
    svint64_t steps = svindex_s64(10, 2);
    svint32x2_t pair = svcreate2(given, svindex_s32(-5, 1));
    int after = 43;
    __asm__ volatile("" ::"r"(&pair), "r"(&before), "r"(&after), "r"(&given) : "memory");
    stop_here(&steps);
    return before + after;
}

int main(void) {
    int outer = 7;
    __asm__ volatile("" ::"r"(&outer) : "memory");
    return inner(svindex_s32(100, 1)) + outer - 91;
}

// gdb: up
// gdb: print before * 100 + after
// shows: = 4143
// gdb: print steps
// shows: = {10, 12, 14, 16, 18, 20, 22, 24}
// gdb: print pair[17]
// shows: = -4
// gdb: print given[15]
// shows: = 115
// gdb: up
// gdb: print outer * 11
// shows: = 77
