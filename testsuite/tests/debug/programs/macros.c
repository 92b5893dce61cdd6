#include <limits.h>

#define TWICE(x) ((x) * 2)
#define GONE 1
#undef GONE
#define EMPTY

void stop_here(void) {}

int main(void) { stop_here(); }
