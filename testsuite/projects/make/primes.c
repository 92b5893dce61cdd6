#include "primes.h"

#include <math.h>

int count_primes(int below) {
    char is_composite[LIMIT] = {0};
    int count = 0;
    for (int number = 2; number < below; number++) {
        if (is_composite[number]) continue;
        count++;
        if (number > sqrt(below)) continue;
        for (int multiple = number * number; multiple < below; multiple += number) is_composite[multiple] = 1;
    }
    return count;
}
