// Compresses and restores samples. The argument is the number of rounds.
#include "sample.h"
#include "zlib.h"

static unsigned char sample[SAMPLE_SIZE], packed[2 * SAMPLE_SIZE], restored[SAMPLE_SIZE];

int main(int count, char **arguments) {
    for (int round = 0; round < atoi(arguments[1]); round++) {
        fill_sample(sample, round);
        for (int level = 0; level <= 9; level += 3) {
            uLongf packed_size = sizeof packed, restored_size = sizeof restored;
            if (compress2(packed, &packed_size, sample, SAMPLE_SIZE, level) != Z_OK) return 1;
            if (uncompress(restored, &restored_size, packed, packed_size) != Z_OK) return 2;
            if (restored_size != SAMPLE_SIZE || memcmp(sample, restored, SAMPLE_SIZE)) return 3;
            printf("level %d: %lu bytes, %08x, crc %08lx\n", level, packed_size, checksum(packed, packed_size),
                   crc32(0, packed, packed_size));
        }
    }
}
