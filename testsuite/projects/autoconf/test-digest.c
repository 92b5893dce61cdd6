#include <math.h>
#include <stddef.h>

unsigned digest(const char *text, size_t limit);

int main(int count, char **words) {
    return digest("abc", 2) != (5381 * 33 + 'a') * 33 + 'b' || lround(cbrt(27.0 * count)) != 3;
}
