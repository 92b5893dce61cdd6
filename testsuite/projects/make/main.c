#include <stdio.h>

#include "primes.h"

int main(void) {
    printf("%d primes\n", count_primes(LIMIT));
}
