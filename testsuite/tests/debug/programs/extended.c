// Values that move about on the x87 stack, leave it for a call, and go round a loop. No value is the same twice.

typedef long double real;

volatile real seed = 1.375L, sink;
volatile int rounds = 3;

__attribute__((noinline)) void pause(void) { sink = 1; }

__attribute__((noinline)) void finished(void) { sink = 0; }

__attribute__((noinline)) void work(void) {
    real first = seed;
    real second = seed * 7;
    real sum = first + second;
    real ratio = first / sum;
    real rest = second - ratio;
    pause();
    real total = rest * ratio;
    for (int trip = rounds; trip > 0; trip--) {
        real term = total / second;
        total = total + term * sum;
    }
    sink = total - first;
    sink = rest;
}

int main(void) {
    work();
    finished();
}
