enum { LIMIT = 1000 };

int count_primes(int below);
