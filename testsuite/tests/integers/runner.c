// Calls each function on the operands in its part of the table on standard input, and prints its first wrong result.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { OPERAND_BYTES = 24 };

typedef void function(const uint8_t *first, const uint8_t *second, uint64_t *result, int variant);
extern function *const functions[];

int main(void) {
    long size = lseek(0, 0, SEEK_END), calls = 0;
    const uint8_t *next = mmap(0, size, PROT_READ, MAP_PRIVATE, 0, 0), *end = next + size;
    for (int index = 0; next < end; index++) {
        struct { uint16_t firsts, seconds, constants, result_bytes; } header;
        memcpy(&header, next, sizeof header);
        const uint8_t *operands = next + sizeof header;
        next = operands + header.firsts * OPERAND_BYTES;
        for (int first = 0, is_reported = 0; first < header.firsts; first++) {
            for (int second = 0; second < header.seconds; second++) {
                if (!*next++) continue;
                uint64_t expected[3] = {0};
                for (int byte = 0; byte < header.result_bytes; byte++) ((uint8_t *)expected)[byte] = *next++;
                int variants[] = {0, 1 + 2 * first, 2 + 2 * second};
                for (int *variant = variants; variant < variants + 3; variant++) {
                    if (*variant > 2 * header.constants) continue;
                    uint64_t got[3] = {0};
                    functions[index](operands + first * OPERAND_BYTES, operands + second * OPERAND_BYTES, got, *variant);
                    calls++;
                    if ((got[0] == expected[0] && got[1] == expected[1] && got[2] == expected[2]) || is_reported++) continue;
                    printf("%d: operands %d and %d, variant %d: %lx %lx %lx, not %lx %lx %lx\n", index, first, second,
                           *variant, got[2], got[1], got[0], expected[2], expected[1], expected[0]);
                }
            }
        }
    }
    printf("%ld calls\n", calls);
}
