// Compresses and restores samples. The argument is the number of rounds.
#include "bzlib.h"
#include "sample.h"

static char sample[SAMPLE_SIZE], packed[2 * SAMPLE_SIZE], restored[SAMPLE_SIZE];

int main(int count, char **arguments) {
    for (int round = 0; round < atoi(arguments[1]); round++) {
        fill_sample((unsigned char *)sample, round);
        // The two passes differ in block size, sorting method and way of decoding.
        for (int frugal = 0; frugal <= 1; frugal++) {
            unsigned packed_size = sizeof packed, restored_size = sizeof restored;
            if (BZ2_bzBuffToBuffCompress(packed, &packed_size, sample, SAMPLE_SIZE, frugal ? 1 : 9, 0, frugal)) return 1;
            if (BZ2_bzBuffToBuffDecompress(restored, &restored_size, packed, packed_size, frugal, 0)) return 2;
            if (restored_size != SAMPLE_SIZE || memcmp(sample, restored, SAMPLE_SIZE)) return 3;
            printf("%u bytes, %08x\n", packed_size, checksum((unsigned char *)packed, packed_size));
        }
    }
}
