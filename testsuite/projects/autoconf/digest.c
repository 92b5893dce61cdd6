#include "config.h"

#include <string.h>

#if !defined HAVE_STRNLEN || defined HAVE_NO_SUCH_FUNCTION || defined WORDS_BIGENDIAN || SIZEOF_LONG != 8
#error "A probe has gone wrong."
#endif

extern const unsigned seed;

unsigned digest(const char *text, size_t limit) {
    unsigned sum = seed;
    for (size_t index = 0; index < strnlen(text, limit); index++) sum = sum * 33 + text[index];
    return sum;
}
