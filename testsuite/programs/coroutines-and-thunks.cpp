// Catches symmetric transfer that grows the stack, and variadic thunks that lose arguments.
// cflags: -std=c++20 -fstack-protector-strong
#include <coroutine>
#include <cstdarg>
#include <cstdio>

struct Task {
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;
  struct Resume : std::suspend_always {
    std::coroutine_handle<> await_suspend(Handle done) noexcept { return done.promise().waiting; }
  };
  struct promise_type {
    long value = -1;
    std::coroutine_handle<> waiting = std::noop_coroutine();
    Task get_return_object() { return {Handle::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    Resume final_suspend() noexcept { return {}; }
    void return_value(long result) { value = result; }
    void unhandled_exception() {}
  };
  Handle handle;
  ~Task() { handle.destroy(); }
  bool await_ready() { return false; }
  Handle await_suspend(std::coroutine_handle<> waiting) { return handle.promise().waiting = waiting, handle; }
  long await_resume() { return handle.promise().value; }
};

__attribute__((noinline)) Task leaf(long n) { if (n == 77) throw n; co_return n & 3; }
Task sum(long count) { long total = 0; while (count--) total += co_await leaf(count); co_return total; }

struct First { long pad = 1; virtual ~First() {} };
struct Second { virtual double add(int count, ...) = 0; };
struct Both : First, Second {
  double add(int count, ...) override {
    va_list list;
    va_start(list, count);
    double total = pad;
    while (count--) total = total * 2 + va_arg(list, int), total += va_arg(list, double);
    return total;
  }
};

int main() {
  Task task = sum(400000);
  task.handle.resume();
  Both both;
  Second *volatile second = &both;
  printf("%ld %g\n", task.await_resume(), second->add(9, 1, .5, 2, 1.5, 3, 2.5, 4, 3.5, 5, 4.5, 6, 5.5, 7, 6.5, 8, 7.5, 9, 8.5));
}
