CFLAGS = -O2 -g -Wall -Werror -MMD -MP
OBJECTS = main.o primes.o

sieve: $(OBJECTS)
	$(CC) $(CFLAGS) $(OBJECTS) -o $@ -lm

check: sieve
	$(EMULATOR) ./sieve

-include $(OBJECTS:.o=.d)
