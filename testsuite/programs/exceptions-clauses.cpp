// Catch clauses in order, rethrows, nested cleanups, dynamic exception specifications and values that reach a pad.
// cflags: -std=c++14
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#define NI __attribute__((noinline))

struct Base { virtual ~Base() {} int code = 1; };
struct Derived : Base { Derived() { code = 2; } };
struct Trace { const char *name; ~Trace() { std::printf("leaving %s\n", name); } };

NI long raise(int kind, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0, long f = 0, long g = 0, long h = 0) {
  switch (kind) {
  case 0: throw 7;
  case 1: throw Derived();
  case 2: throw Base();
  case 3: throw std::runtime_error("text");
  case 4: throw 2.5;
  }
  return a + b + c + d + e + f + g + h;
}

NI void sort(int kind) {
  Trace outer{"sort"};
  int step = 0;
  try {
    try {
      Trace inner{"inner"};
      step = 1, raise(kind);
      step = 2, raise(kind - 5);
      step = 3;
    } catch (Derived &derived) {
      std::printf("derived %d at %d\n", derived.code, step);
      throw;
    } catch (int number) {
      std::printf("int %d at %d\n", number, step);
    }
  } catch (Base &base) {
    std::printf("base %d at %d\n", base.code, step);
  } catch (const std::exception &error) {
    std::printf("%s at %d\n", error.what(), step);
  } catch (...) {
    std::printf("other at %d\n", step);
  }
}

NI void specified(int kind) throw(int, Base) { Trace trace{"specified"}; raise(kind); }

NI long with_moving_stack(int kind, int length) {
  volatile char *bytes = (char *)__builtin_alloca(length);
  bytes[0] = 11;
  try {
    return raise(kind, 1, 2, 3, 4, 5, 6, 7, 8);
  } catch (...) {
    return raise(9, 8, 7, 6, 5, 4, 3, 2, bytes[0]);
  }
}

int main() {
  for (int kind = 0; kind < 11; kind++) sort(kind);
  std::set_unexpected([] { throw -1; });
  for (int kind = 0; kind < 6; kind++) {
    try { specified(kind); } catch (int number) { std::printf("int %d\n", number); } catch (Base &) { std::puts("base"); }
    std::printf("%ld\n", with_moving_stack(kind, 100 + kind));
  }
}
