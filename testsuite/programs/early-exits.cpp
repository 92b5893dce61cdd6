// Functions whose prologue lies past an early exit compute the same, and unwind from every instruction.
#include <csignal>
#include <cstdio>
#include <unwind.h>

#define OPAQUE __attribute__((noinline))

volatile int sink;

OPAQUE int work(int value) {
    if (value == 13) throw value;
    sink = value;
    return sink * 3;
}

OPAQUE int one_exit(const int *pointer, int first, int second) {
    if (__builtin_expect(!pointer, 1)) return -1;
    return work(first) * second + work(*pointer) + first;
}

OPAQUE int shared_ending(int first, int second) {
    int result = first ^ second;
    if (first > 5) {
        if (second < 0) return 7;
        result += work(first) + work(second);
    }
    sink = result;
    return result + 1;
}

OPAQUE int cold_frame(int count) {
    if (__builtin_expect(count < 3, 1)) return count;
    if (count == 4) return work(count);
    volatile int local[40];
    for (int index = 0; index < 40; index++) local[index] = index * count;
    if (__builtin_expect(count == 9, 0)) return work(local[1]) + work(count);
    return local[count % 40] + work(count);
}

OPAQUE int catches(int value, int other) {
    if (value & 1) try {
            return work(value) + other;
        } catch (int thrown) {
            return thrown - other;
        }
    return 0;
}

OPAQUE int all(int value) {
    int sum = one_exit(value & 2 ? &value : nullptr, value, 5) + shared_ending(value, 9 - value);
    return sum + cold_frame(value) + catches(value, sum);
}

int lost_steps;

#ifdef __x86_64__
int stepped(int value);

void on_step(int) {
    bool is_found = false;
    auto visit = [](_Unwind_Context *frame, void *is_found) {
        *(bool *)is_found |= _Unwind_GetRegionStart(frame) == (_Unwind_Ptr)stepped;
        return _URC_NO_REASON;
    };
    _Unwind_Backtrace(visit, &is_found);
    lost_steps += !is_found;
}

// The trap flag raises a signal after each instruction. The frame pointer describes the frame meanwhile.
OPAQUE int stepped(int value) {
    signal(SIGTRAP, on_step);
    asm volatile("pushfq; orq $0x100, (%%rsp); popfq" : : "r"(__builtin_frame_address(0)) : "memory");
    int result = all(value);
    asm volatile("pushfq; andq $~0x100, (%%rsp); popfq" : "+r"(result) : : "memory");
    return result;
}
#else
int stepped(int value) { return all(value); }
#endif

int main() {
    int sum = 0;
    for (int value = 0; value < 12; value++) sum = sum * 3 % 10007 + stepped(value);
    int unlucky = 13;
    try {
        sum += catches(unlucky, 2);
        one_exit(&unlucky, sum, 1);
    } catch (int thrown) {
        sum += thrown;
    }
    printf("%d, lost at %d steps\n", sum, lost_steps);
}
