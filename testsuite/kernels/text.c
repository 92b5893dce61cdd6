// Scanners, parsers and codecs.
#include "kernel.h"

KERNEL(count_words) {
    int count = 0;
    EACH(i, n) count += text[i] == ' ' && text[i + 1] != ' ';
    result += count;
}

KERNEL(count_characters) { EACH(i, n) result += (u8a[i] & 0xc0) != 0x80; }

KERNEL(is_ascii) {
    uint8_t all = 0;
    EACH(i, n) all |= text[i];
    result += all < 128;
}

KERNEL(all_printable) {
    int holds = 1;
    EACH(i, n) holds &= text[i] >= ' ' && text[i] < 127;
    result += holds;
}

KERNEL(rotate_letters) {
    EACH(i, n) u8c[i] = text[i] >= 'a' && text[i] <= 'z' ? 'a' + (text[i] - 'a' + 13) % 26 : text[i];
}

KERNEL(replace) { EACH(i, n) u8c[i] = text[i] == ',' || text[i] == '\n' ? ' ' : text[i]; }

KERNEL(to_hexadecimal) {
    EACH(i, n) EACH(j, 2) {
        uint8_t digit = j ? u8a[i] & 15 : u8a[i] >> 4;
        u8c[2 * i + j] = digit < 10 ? '0' + digit : 'a' - 10 + digit;
    }
}

KERNEL(from_hexadecimal) {
    EACH(i, n) u8c[i] = ((u8a[2 * i] & 15) + 9 * (u8a[2 * i] >> 6)) << 4 | ((u8a[2 * i + 1] & 15) + 9 * (u8a[2 * i + 1] >> 6));
}

KERNEL(base64) {
    EACH(i, n / 3) {
        uint32_t group = u8a[3 * i] << 16 | u8a[3 * i + 1] << 8 | u8a[3 * i + 2];
        EACH(j, 4) u8c[4 * i + j] = text[group >> (18 - 6 * j) & 63];
    }
}

KERNEL(widen_characters) { EACH(i, n) u16c[i] = u8a[i], u32c[i] = u8b[i]; }

KERNEL(find_byte) {
    int i = 0;
    while (i < n && text[i] != '#') i++;
    result += i;
}

KERNEL(common_prefix) {
    const char *a = OPAQUE(text), *b = OPAQUE(text + n - N);
    size_t length = 0;
    while (length < (size_t)n && a[length] == b[length] && a[length]) length++;
    result += length;
}

KERNEL(substring) {
    const char *needle = OPAQUE("eta");
    int length = OPAQUE(3);
    EACH(i, n) {
        int j = 0;
        while (j < length && text[i + j] == needle[j]) j++;
        result += j == length;
    }
}

KERNEL(string_hash) {
    uint64_t hash = 0xcbf29ce484222325;
    EACH(i, n) hash = (hash ^ u8a[i]) * 0x100000001b3;
    result += hash;
}

KERNEL(parse_numbers) {
    for (const char *p = text, *end = text + n; p < end; p++) {
        unsigned number = 0;
        for (; p < end && *p >= '0' && *p <= '9'; p++) number = number * 10 + (*p - '0');
        result += number;
    }
}

KERNEL(print_numbers) {
    uint8_t *out = u8c;
    EACH(i, n / 8) {
        uint32_t number = u32a[i];
        do *out++ = '0' + number % 10;
        while (number /= 10);
    }
}

KERNEL(escape) {
    uint8_t *out = u8c;
    EACH(i, n) {
        switch (text[i]) {
        case '"': *out++ = '\\', *out++ = '"'; break;
        case '\n': *out++ = '\\', *out++ = 'n'; break;
        case '<': memcpy(out, "&lt;", 4), out += 4; break;
        default: *out++ = text[i];
        }
    }
}

KERNEL(fields) {
    int is_quoted = 0, count = 0;
    EACH(i, n) {
        if (text[i] == '"') is_quoted = !is_quoted;
        else if (!is_quoted && (text[i] == ',' || text[i] == '\n' || text[i] == ' ')) i32c[count++] = i;
    }
}

KERNEL(encode_utf8) {
    uint8_t *out = u8c;
    EACH(i, n) {
        unsigned code = u16a[i] >> (u8a[i] & 15);
        if (code < 0x80) *out++ = code;
        else if (code < 0x800) *out++ = 0xc0 | code >> 6, *out++ = 0x80 | (code & 63);
        else *out++ = 0xe0 | code >> 12, *out++ = 0x80 | (code >> 6 & 63), *out++ = 0x80 | (code & 63);
    }
}

KERNEL(read_varints) {
    for (const uint8_t *p = u8a; p < u8a + n;) {
        uint64_t number = 0;
        int shift = 0;
        do number |= (uint64_t)(*p & 127) << shift, shift += 7;
        while (*p++ & 128 && shift < 64);
        result += number;
    }
}

KERNEL(read_bits) {
    uint64_t window = 0;
    int held = 0, next = 0;
    EACH(i, n) {
        int wanted = (u8b[i] & 7) + 1;
        while (held < wanted) window |= (uint64_t)u8a[next++] << held, held += 8;
        u8c[i] = window & ((1u << wanted) - 1);
        window >>= wanted, held -= wanted;
    }
}

KERNEL(run_lengths) {
    int out = 0;
    for (int i = 0, length; i < n; i += length) {
        for (length = 1; i + length < n && (u8a[i + length] < 200) == (u8a[i] < 200);) length++;
        u8c[out++] = length;
    }
}

KERNEL(edit_distance) {
    int size = n / 64;
    EACH(j, size + 1) i32c[j] = j;
    EACH(i, size) {
        int diagonal = i32c[0]++;
        EACH(j, size) {
            int moved = MIN(i32c[j], i32c[j + 1]) + 1, replaced = diagonal + (text[i] != text[N + j]);
            diagonal = i32c[j + 1], i32c[j + 1] = MIN(moved, replaced);
        }
    }
}

KERNEL(automaton) {
    unsigned state = 0;
    EACH(i, n) state = u8b[state * 32 + (text[i] & 31)], result += state == 3;
}

KERNEL(interpreter) {
    uint64_t stack[16] = {0}, value = 1;
    unsigned top = 0;
    EACH(i, n) {
        switch (u8a[i] & 7) {
        case 0: stack[top++ & 15] = value; break;
        case 1: value += stack[--top & 15]; break;
        case 2: value *= u8b[i] | 1; break;
        case 3: value ^= value >> 7; break;
        case 4: value = -value; break;
        case 5: i += value & 1; break;
        default: value += u8b[i];
        }
    }
    result += value;
}
