// What the containers and algorithms of C++ inline to.
#include <algorithm>
#include <array>
#include <bitset>
#include <charconv>
#include <compare>
#include <complex>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "kernel.h"

struct Version {
    uint8_t major;
    int16_t minor;
    uint32_t patch;
    auto operator<=>(const Version &) const = default;
};

static Version version_at(int i) { return {uint8_t(u8a[i] & 3), int16_t(i16a[i] % 3), u32a[i]}; }

KERNEL(sort_records) {
    std::vector<Version> all;
    EACH(i, n / 4) all.push_back(version_at(i));
    std::sort(all.begin(), all.end());
    result += all[all.size() / 2].patch;
}

KERNEL(compare_records) {
    EACH(i, n) {
        auto order = version_at(i) <=> version_at(i + 1);
        result = order < 0 ? result + 1 : order > 0 ? result * 3 : 0;
    }
}

KERNEL(sort_pairs) {
    std::vector<std::pair<int, double>> all;
    EACH(i, n / 4) all.emplace_back(u8a[i], f64a[i]);
    std::stable_sort(all.begin(), all.end());
    result += all[all.size() / 2].first;
}

KERNEL(median) {
    std::copy(f32a, f32a + n, f32c);
    std::nth_element(f32c, f32c + n / 2, f32c + n);
}

KERNEL(make_heap) {
    std::copy(u32a, u32a + n, u32c);
    std::make_heap(u32c, u32c + n);
}

KERNEL(upper_bound) {
    std::iota(u64c, u64c + n, 0);
    EACH(i, n / 4) result += std::upper_bound(u64c, u64c + n, u16a[i] & 4095) - u64c;
}

KERNEL(ordered_map) {
    std::map<int, int> counts;
    EACH(i, n) counts[u8a[i]]++;
    for (auto [key, count] : counts) result += key * count;
}

KERNEL(hash_map) {
    std::unordered_map<uint32_t, int> counts;
    EACH(i, n) counts[u8a[i] * 7]++;
    for (auto [key, count] : counts) result += key * count;
}

KERNEL(push_back) {
    std::vector<int> kept;
    EACH(i, n) if (i32a[i] & 1) kept.push_back(i32a[i]);
    result += std::accumulate(kept.begin(), kept.end(), 0L);
}

KERNEL(sliding_maximum) {
    std::deque<int> window;
    EACH(i, n) {
        while (!window.empty() && i32a[window.back()] <= i32a[i]) window.pop_back();
        window.push_back(i);
        if (window.front() <= i - 16) window.pop_front();
        i32c[i] = i32a[window.front()];
    }
}

KERNEL(linked_list) {
    std::list<int> all(i32a, i32a + n / 64);
    EACH(i, 64) result += std::count_if(all.begin(), all.end(), [&](int x) { return x > i32b[i]; });
}

KERNEL(find) { result += std::find(i32a, i32a + n, 1 << 20) - i32a; }

KERNEL(minmax_element) {
    auto [least, most] = std::minmax_element(i16a, i16a + n);
    result += most - least;
}

KERNEL(remove_and_unique) {
    uint8_t *end = std::remove_copy(text, text + n, u8c, ' ');
    result += std::unique(u8c, end) - u8c;
}

KERNEL(partition) {
    std::copy(i32a, i32a + n, i32c);
    result += std::partition(i32c, i32c + n, [](int x) { return x % 3 == 0; }) - i32c;
}

KERNEL(reverse_and_rotate) {
    std::reverse_copy(u32a, u32a + n, u32c);
    std::rotate(u32c, u32c + n / 3, u32c + n);
}

KERNEL(permutations) {
    std::array<uint8_t, 8> order = {0, 1, 2, 3, 4, 5, 6, 7};
    EACH(i, n) std::next_permutation(order.begin(), order.end()), result += order[i & 7];
}

KERNEL(bit_set) {
    std::bitset<4096> sums = 1;
    EACH(i, n / 64) sums |= sums << u8a[i];
    result += sums.count();
}

KERNEL(build_string) {
    std::string out;
    for (char letter : std::string_view(text, n))
        if (letter != ' ') out += letter;
    result += out.size();
}

KERNEL(digits) {
    char buffer[24];
    EACH(i, n / 8) {
        uint64_t number = 0;
        std::from_chars(buffer, std::to_chars(buffer, buffer + 24, u64a[i] >> (i & 63)).ptr, number);
        result += number;
    }
}

KERNEL(optionals) {
    auto half = [](int x) { return x & 1 ? std::nullopt : std::optional(x / 2); };
    EACH(i, n) result += half(i32a[i]).value_or(7) + (half(i32a[i]) < half(i32b[i]));
}

KERNEL(complex_sum) {
    std::complex<double> sum;
    EACH(i, n) sum += std::complex(f64a[i], f64b[i]) * std::complex(f64b[i + 1], f64a[i + 1]);
    f64c[0] = std::norm(sum);
}

KERNEL(random_numbers) {
    std::mt19937 engine(1);
    std::uniform_int_distribution<int> die(1, 6);
    EACH(i, n) result += die(engine);
}

struct Shape {
    virtual ~Shape() = default;
    virtual float area() const = 0;
};

struct Square : Shape {
    float side = 2;
    float area() const override { return side * side; }
};

struct Disc : Shape {
    float radius = 3;
    float area() const override { return 3.14f * radius * radius; }
};

KERNEL(virtual_calls) {
    std::array<std::unique_ptr<Shape>, 2> shapes = {std::make_unique<Square>(), std::make_unique<Disc>()};
    EACH(i, n) f32c[0] += shapes[u8a[i] & 1]->area();
}
