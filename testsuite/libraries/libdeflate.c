// Compresses, restores and sums samples, with each implementation that the processor can run. The argument is the
// number of rounds.
#include "sample.h"
// These hold the library's choices in static variables.
#include "adler32.c"
#include "crc32.c"

static unsigned char sample[SAMPLE_SIZE], packed[2 * SAMPLE_SIZE], restored[SAMPLE_SIZE];

static void pack(int level) {
    struct libdeflate_compressor *packer = libdeflate_alloc_compressor(level);
    struct libdeflate_decompressor *unpacker = libdeflate_alloc_decompressor();
    size_t size = libdeflate_gzip_compress(packer, sample, SAMPLE_SIZE, packed, sizeof packed);
    if (libdeflate_gzip_decompress(unpacker, packed, size, restored, SAMPLE_SIZE, NULL)) exit(1);
    if (memcmp(sample, restored, SAMPLE_SIZE)) exit(2);
    printf("level %d: %zu bytes, %08x\n", level, size, checksum(packed, size));
    libdeflate_free_compressor(packer);
    libdeflate_free_decompressor(unpacker);
}

// Short inputs, their tails and their alignments each have code of their own.
static void sum(void) {
    uint32_t adler = 1, crc = 0;
    for (size_t size = 0; size < SAMPLE_SIZE - 64; size += size < 1200 ? 1 : size / 7) {
        adler = libdeflate_adler32(adler, sample + size % 61, size);
        crc = libdeflate_crc32(crc, sample + size % 61, size);
    }
    printf("adler %08x, crc %08x\n", adler, crc);
}

#ifdef __x86_64__
static void sum_with(u32 features) {
    libdeflate_x86_cpu_features = features;
    adler32_func = dispatch_adler32;
    crc32_func = dispatch_crc32;
    sum();
    if (adler32_func == adler32_x86_avx512_vl512_vnni && crc32_func == crc32_x86_vpclmulqdq_avx512_vl512)
        puts("chose AVX-512 with 512 bits");
    if (adler32_func == adler32_x86_avx512_vl256_vnni && crc32_func == crc32_x86_vpclmulqdq_avx512_vl256)
        puts("chose AVX-512 with 256 bits");
}

// The library keeps to 256 bits on some processors, only because they would lower their clock.
static void sum_in_every_way(void) {
    u32 features = get_x86_cpu_features();
    sum_with(features | X86_CPU_FEATURE_ZMM);
    sum_with(features & ~X86_CPU_FEATURE_ZMM);
    sum_with(features & ~X86_CPU_FEATURE_AVX512BW);
    sum_with(features & ~(X86_CPU_FEATURE_AVX512BW | X86_CPU_FEATURE_AVX2));
    sum_with(X86_CPU_FEATURES_KNOWN | X86_CPU_FEATURE_SSE2);
    sum_with(features);
}
#else
#define sum_in_every_way sum
#endif

int main(int count, char **arguments) {
    for (int round = 0; round < atoi(arguments[1]); round++) {
        fill_sample(sample, round);
        sum_in_every_way();
        for (int level = 1; level <= 10; level += 3) pack(level);
    }
}
