// Catches values that are mixed up on the x87 stack: in each form of an operation, on edges, and beyond eight values.
// cflags: -ffp-contract=off
#include <stdio.h>
#define NI __attribute__((noinline))
typedef long double L;
static L in[16];
static volatile L sink;

// Each input dies or survives, and lies on the top or below it.
#define FORMS(name, op)                                                                                      \
  NI L name##_both_die(L *p) { return p[0] op p[1]; }                                                        \
  NI L name##_left_lives(L *p) { L a = p[0], b = p[1], r = a op b; return r * 3 - a; }                       \
  NI L name##_right_lives(L *p) { L a = p[0], b = p[1], r = a op b; return r * 3 - b; }                      \
  NI L name##_both_live(L *p) { L a = p[0], b = p[1], r = a op b, s = b op a; return (r - a) * (s + b); }    \
  NI L name##_buried(L *p) { L a = p[0], b = p[1], c = p[2] * a, d = p[3] - c; return (a op b) * c / d; }    \
  NI L name##_same(L *p) { L a = p[0], r = a op a; return (r + 2) op a; }                                    \
  static void name(L *p) {                                                                                   \
    printf(#name " %La %La %La\n", name##_both_die(p), name##_left_lives(p), name##_right_lives(p));         \
    printf(#name " %La %La %La\n", name##_both_live(p), name##_buried(p), name##_same(p));                   \
  }
FORMS(add, +) FORMS(subtract, -) FORMS(multiply, *) FORMS(divide, /)

// Twelve values stay live round the loop, so some are stored while the stack is full.
NI L crowded(int n) {
  L a = in[0], b = in[1], c = in[2], d = in[3], e = in[4], f = in[5];
  L g = in[6], h = in[7], i = in[8], j = in[9], k = in[10], l = in[11];
  while (n--) {
    a += l / b, b -= a / c, c += b / d, d -= c / e, e += d / f, f -= e / g;
    if (n & 1) sink = c, g += (long)f; else g -= (float)a;
    h -= g / i, i += h / j, j -= i / k, k += j / l, l -= k / a;
  }
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k + 12 * l;
}

// Exactly eight values change places on the back edge.
NI L rotated(int n) {
  L a = in[0], b = in[1], c = in[2], d = in[3], e = in[4], f = in[5], g = in[6], h = in[7];
  while (n--) { L t = a; a = c; c = b; b = h; h = d; d = t; t = e; e = f; f = -g; g = t; }
  return ((((((a * 2 - b) * 2 - c) * 2 - d) * 2 - e) * 2 - f) * 2 - g) * 2 - h;
}

// The successors of one block need different values, and one has no value on some paths.
NI L branches(int k, L *p) {
  static void *const labels[] = {&&first, &&second, &&third};
  L a = p[0] * 3, b = p[1] + 1, c = p[2] - a, maybe;
  if (k > 2) maybe = a / b;
  goto *labels[k % 3];
first: a -= c;
second: if (a > b) return k > 2 ? maybe - b : b;
  c = a / 5;
third: return k > 2 ? maybe + c : c;
}

NI void selects(L a, L b, L c, int k) {
  printf("%La %La %La %La ", a < b ? c : a, a >= b ? b : c, a == b ? c : b, __builtin_isunordered(a, b) ? c : -c);
  printf("%La %La %La\n", !(a <= b) ? c : b, __builtin_islessgreater(a, b) ? a : c, k < 0 ? b : c);
}

// The rounding mode changes only for the conversions, however the additions are moved.
NI long truncations(int n) {
  long total = 0;
  L x = in[3];
  for (; n; n--, x += in[1]) total += (long)x + (int)(-x / 3);
  sink = x;
  return total;
}

NI L around_assembly(L a, L b) {
  L product = a * b, quotient = a / b, root = product;
#ifdef __x86_64__
  __asm__ volatile("fld1; fld1; fld1; fld1; fld1; fld1; fld1; fld1; emms"
                   ::: "st", "st(1)", "st(2)", "st(3)", "st(4)", "st(5)", "st(6)", "st(7)");
  __asm__("fsqrt" : "+t"(root));
#endif
  return product - quotient * root;
}

int main(void) {
  for (int i = 0; i < 16; i++) in[i] = (i + 1) / 7.0L + i * 3;
  add(in + 1), subtract(in + 2), multiply(in + 3), divide(in + 4);
  for (int n = 0; n < 7; n++) printf("%La %La %La\n", crowded(n), rotated(n), branches(n, in + n % 2));
  L values[] = {1.5L, -2.25L, __builtin_nanl("")};
  for (int i = 0; i < 9; i++) selects(values[i / 3], values[i % 3], in[i], i - 4);
  printf("%ld", truncations(100));
  printf(" %La %La\n", sink, around_assembly(in[2], in[5]));
  return 0;
}
