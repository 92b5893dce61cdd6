// A little of every kind of global, constant and debug node that clang writes.
extern "C" int printf(const char *, ...);
extern "C" int absent() __attribute__((weak));

namespace shapes {
inline namespace v1 {
enum class Sign : long { minus = -5, plus = 1L << 40 };
enum Wide : unsigned __int128 { top = (unsigned __int128)1 << 100 };
struct Shape {
  virtual int area() const = 0;
  static constexpr int corners = 4;
  unsigned flag : 3;
};
template <typename Side, int Count = 3> struct Square : Shape {
  Side sides[Count] = {Count};
  int area() const override { return sides[0] * sides[0]; }
};
} // namespace v1
} // namespace shapes
using namespace shapes;
using shapes::Shape;

typedef int Quad __attribute__((vector_size(16)));
union Number {
  long double real;
  Wide wide;
} number = {2.5L};
const short primes[] = {2, 3, 5, 7};
const wchar_t *word = L"abc";
int (Shape::*measure)() const = &Shape::area;
thread_local Quad quad = {1, 2, 3, 4};

static inline int add(int sum, int step) { return sum + step; }

__attribute__((noinline)) int total(int count) {
  static void *const exits[] = {&&again, &&done};
  int scratch[count], sum = 0, step = 0;
again:
  scratch[step] = step;
  sum = add(sum, scratch[step]);
  goto *exits[++step == count];
done:
  return sum;
}

__attribute__((noinline)) void fail(const Sign &sign) { throw sign; }

int main(int count, char **) {
  Square<char> square;
  Shape *volatile shape = &square;
  printf("%d %d %d %d %.2Lf %d", (shape->*measure)(), total(9 + count), primes[2 + count], !absent, number.real,
         quad[word[count] - 'a' + 1]);
  try {
    fail(Sign::minus);
  } catch (Sign sign) {
    long value = (long)sign;
    printf(" caught %ld\n", value);
  }
}
