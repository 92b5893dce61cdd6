// Bits, hashes, big numbers and searches.
#include "kernel.h"

typedef unsigned __int128 u128;

KERNEL(byte_weights) { EACH(i, n) u8c[i] = __builtin_popcount(u8a[i]); }

KERNEL(word_weights) { EACH(i, n) u32c[i] = __builtin_popcount(u32a[i]); }

KERNEL(leading_zeros) { EACH(i, n) u32c[i] = __builtin_clz(u32a[i] | 1); }

KERNEL(long_leading_zeros) { EACH(i, n) u8c[i] = __builtin_clzll(u64a[i] | 1); }

KERNEL(trailing_zeros) { EACH(i, n) u32c[i] = u32a[i] ? __builtin_ctz(u32a[i]) : 32; }

KERNEL(parity) { EACH(i, n) u8c[i] = __builtin_parity(u32a[i]); }

KERNEL(reverse_bits) { EACH(i, n) u32c[i] = __builtin_bitreverse32(u32a[i]); }

KERNEL(swap_words) { EACH(i, n) u16c[i] = __builtin_bswap16(u16a[i]); }

KERNEL(swap_longs) { EACH(i, n) u64c[i] = __builtin_bswap64(u64a[i]); }

KERNEL(shift_left) { EACH(i, n) u32c[i] = u32a[i] << (u32b[i] & 31); }

KERNEL(shift_right) { EACH(i, n) i32c[i] = i32a[i] >> (i32b[i] & 15); }

KERNEL(shift_words) { EACH(i, n) u16c[i] = u16a[i] >> (u16b[i] & 15); }

KERNEL(shift_bytes) { EACH(i, n) u8c[i] = u8a[i] << (u8b[i] & 7); }

KERNEL(shift_longs) { EACH(i, n) i64c[i] = i64a[i] >> (u64b[i] & 63); }

KERNEL(shift_alike) {
    int amount = OPAQUE(3) & 7;
    EACH(i, n) u8c[i] = u8a[i] >> amount, i32c[i] = i32a[i] >> amount;
}

KERNEL(rotate) { EACH(i, n) u32c[i] = __builtin_rotateleft32(u32a[i], u32b[i]) ^ __builtin_rotateleft32(u32b[i], 7); }

KERNEL(divide_unsigned) { EACH(i, n) u32c[i] = u32a[i] / 1000 + u32b[i] % 7; }

KERNEL(divide_bytes) { EACH(i, n) u8c[i] = u8a[i] / 10 + u8b[i] % 3; }

KERNEL(divide_by_eight) { EACH(i, n) i32c[i] = i32a[i] / 8 + i32b[i] % 16; }

KERNEL(divide_longs) { EACH(i, n) i64c[i] = i64a[i] / 1000 + u64b[i] % 10; }

KERNEL(long_products) { EACH(i, n) u64c[i] = u64a[i] * u64b[i]; }

KERNEL(widening_products) { EACH(i, n) u64c[i] = (uint64_t)u32a[i] * u32b[i]; }

KERNEL(byte_products) { EACH(i, n) u8c[i] = u8a[i] * u8b[i] + 3; }

KERNEL(long_extremes) {
    int64_t least = 0;
    uint64_t most = 0;
    EACH(i, n) least = MIN(least, i64a[i]), most = MAX(most, u64a[i]);
    result += most - least;
}

KERNEL(unsigned_extremes) { EACH(i, n) u32c[i] = MIN(u32a[i], u32b[i]), u16c[i] = MAX(u16a[i], u16b[i]); }

KERNEL(magnitudes) { EACH(i, n) i32c[i] = abs(i32a[i]), i64c[i] = llabs(i64a[i]); }

KERNEL(saturating_sums) { EACH(i, n) u32c[i] = u32a[i] + u32b[i] < u32a[i] ? UINT32_MAX : u32a[i] + u32b[i]; }

KERNEL(signum) { EACH(i, n) i32c[i] = (i32a[i] > 0) - (i32a[i] < 0); }

KERNEL(sum_as_longs) { EACH(i, n) result += i32a[i]; }

KERNEL(sum_of_positives) {
    int sum = 0;
    EACH(i, n) if (i32a[i] > 0) sum += i32a[i];
    result += sum;
}

KERNEL(count_less) {
    int count = 0;
    EACH(i, n) count += u32a[i] < u32b[i];
    result += count;
}

KERNEL(last_match) {
    int last = -1;
    EACH(i, n) if (u8a[i] == 7) last = i;
    result += last;
}

KERNEL(truncate_longs) { EACH(i, n) u8c[i] = u64a[i], u32c[i] = u64b[i] >> 7; }

KERNEL(every_third) { EACH(i, n) i32c[i] = i32a[3 * i] + i32b[4 * i + 1]; }

KERNEL(prefix_sums) {
    uint32_t sum = 0;
    EACH(i, n) u32c[i] = sum += u32a[i];
}

KERNEL(compact) {
    int count = 0;
    EACH(i, n) if (i32a[i] > 0) i32c[count++] = i32a[i];
}

KERNEL(finalise_hashes) {
    EACH(i, n) {
        uint32_t hash = (u32a[i] ^ u32a[i] >> 16) * 0x85ebca6b;
        hash = (hash ^ hash >> 13) * 0xc2b2ae35;
        u32c[i] = hash ^ hash >> 16;
    }
}

KERNEL(folded_multiply) {
    EACH(i, n) {
        u128 product = (u128)(u64a[i] ^ result) * u64b[i];
        result = product ^ product >> 64;
    }
}

KERNEL(table_checksum) {
    uint32_t sum = ~0u;
    EACH(i, n) sum = u32b[(sum ^ u8a[i]) & 255] ^ sum >> 8;
    result += sum;
}

KERNEL(bitwise_checksum) {
    uint32_t sum = ~0u;
    EACH(i, n / 8) {
        sum ^= u8a[i];
        EACH(bit, 8) sum = sum & 1 ? sum >> 1 ^ 0xedb88320 : sum >> 1;
    }
    result += sum;
}

KERNEL(running_checksum) {
    uint32_t low = 1, high = 0;
    EACH(i, n) low = (low + u8a[i]) % 65521, high = (high + low) % 65521;
    result += high << 16 | low;
}

KERNEL(big_add) {
    u128 carry = 0;
    EACH(i, n) {
        carry += (u128)u64a[i] + u64b[i];
        u64c[i] = carry, carry >>= 64;
    }
}

KERNEL(big_subtract) {
    uint64_t borrow = 0;
    EACH(i, n) {
        u128 difference = (u128)u64a[i] - u64b[i] - borrow;
        u64c[i] = difference, borrow = difference >> 64 & 1;
    }
}

KERNEL(add_256_bits) {
    EACH(i, n / 4) {
        unsigned long long carry = 0;
        EACH(j, 4) u64c[4 * i + j] = __builtin_addcll(u64a[4 * i + j], u64b[4 * i + j], carry, &carry);
        result += carry;
    }
}

KERNEL(subtract_256_bits) {
    EACH(i, n / 4) {
        unsigned long long borrow = 0;
        EACH(j, 4) u64c[4 * i + j] = __builtin_subcll(u64a[4 * i + j], u64b[4 * i + j], borrow, &borrow);
        result += borrow;
    }
}

KERNEL(multiply_256_bits) {
    EACH(m, n / 16) EACH(i, 4) {
        uint64_t carry = 0, *out = u64c + 8 * m + i;
        EACH(j, 4) {
            u128 sum = (u128)u64a[4 * m + i] * u64b[4 * m + j] + out[j] + carry;
            out[j] = sum, carry = sum >> 64;
        }
        out[4] = carry;
    }
}

KERNEL(wide_accumulator) {
    u128 sum = 0;
    EACH(i, n) sum += (u128)u64a[i] * u64b[i];
    result += sum ^ sum >> 64;
}

KERNEL(wide_maximum) {
    __int128 most = 0;
    EACH(i, n) {
        __int128 product = (__int128)i64a[i] * (int64_t)u64b[i];
        most = MAX(most, product);
    }
    result += most >> 40;
}

KERNEL(big_shift) {
    int amount = OPAQUE(13);
    EACH(i, n) u64c[i] = u64a[i + 1] << amount | u64a[i] >> (64 - amount);
}

KERNEL(checked_sum) {
    int64_t sum = 0, product;
    EACH(i, n) {
        if (__builtin_mul_overflow(i64a[i], i8a[i], &product) || __builtin_add_overflow(sum, product, &sum)) return;
    }
    result += sum;
}

KERNEL(modular_power) {
    uint64_t power = 1;
    EACH(i, n) power = power * (u32a[i] | 1) % 1000000007;
    result += power;
}

KERNEL(binary_gcd) {
    EACH(i, n / 16) {
        uint32_t a = u32a[i] | 1, b = u32b[i] | 1;
        while (a != b) {
            uint32_t difference = a > b ? a - b : b - a;
            b = MIN(a, b), a = difference >> __builtin_ctz(difference);
        }
        result += a;
    }
}

KERNEL(set_bits) { EACH(i, n / 16) for (uint64_t bits = u64a[i]; bits; bits &= bits - 1) result += __builtin_ctzll(bits); }

KERNEL(sieve) {
    memset(u8c, 1, n);
    for (int i = 2; i * i < n; i++)
        if (u8c[i])
            for (int j = i * i; j < n; j += i) u8c[j] = 0;
}

KERNEL(insertion_sort) {
    EACH(i, n / 32) {
        int j = i;
        for (; j > 0 && i32c[j - 1] > i32a[i]; j--) i32c[j] = i32c[j - 1];
        i32c[j] = i32a[i];
    }
}

KERNEL(merge) {
    int left = 0, right = 0, out = 0;
    while (left < n && right < n) u16c[out++] = u16a[left] + 64 * left < u16b[right] + 64 * right ? u16a[left++] : u16b[right++];
}

KERNEL(knapsack) { EACH(item, 16) for (int room = n / 16; room >= u8a[item]; room--) i32c[room] = MAX(i32c[room], i32c[room - u8a[item]] + u8b[item]); }
