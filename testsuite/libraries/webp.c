// Encodes and decodes a picture, with and without loss. The argument is the number of rounds.
#include "sample.h"
#include "src/webp/decode.h"
#include "src/webp/encode.h"

enum { WIDTH = 256, HEIGHT = 192, STRIDE = 3 * WIDTH };

static unsigned char sample[SAMPLE_SIZE];

static void restore(unsigned char *packed, size_t size) {
    int width, height;
    unsigned char *pixels = WebPDecodeRGB(packed, size, &width, &height);
    if (!pixels) exit(1);
    printf("%zu bytes, %08x\n", size, checksum(pixels, STRIDE * height));
    WebPFree(pixels);
    WebPFree(packed);
}

int main(int count, char **arguments) {
    for (int round = 0; round < atoi(arguments[1]); round++) {
        fill_sample(sample, round);
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < STRIDE; x++) sample[y * STRIDE + x] = sample[y * STRIDE + x] / 8 + (x * y >> 7) + x % 3 * y;
        unsigned char *packed;
        for (int quality = 30; quality <= 90; quality += 30) {
            size_t size = WebPEncodeRGB(sample, WIDTH, HEIGHT, STRIDE, quality, &packed);
            restore(packed, size);
        }
        size_t size = WebPEncodeLosslessRGB(sample, WIDTH, HEIGHT / 2, STRIDE, &packed);
        restore(packed, size);
    }
}
