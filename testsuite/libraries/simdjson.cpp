// Parses, minifies and validates documents, sound and damaged, with each implementation that the processor can run.
// The argument is the number of rounds.
#include "sample.h"
#include "simdjson.h"

static unsigned seed;

static unsigned below(unsigned limit) {
    seed = seed * 1664525 + 1013904223;
    return (seed >> 8) % limit;
}

static std::string make_string() {
    static const char *const parts[] = {"interval", " ", "\\\"", "\\\\", "\\n", "\\u00e9", "\\ud83d\\ude00", "é", "語", "😀"};
    std::string text = "\"";
    for (unsigned count = below(30); count; count--) text += parts[below(std::size(parts))];
    return text + '"';
}

static std::string make_value(int depth) {
    static const char *const atoms[] = {"true", "false", "null", "18446744073709551615", "-0.1234567890123456789e-5"};
    unsigned kind = depth == 4 ? 5 : below(depth ? 6 : 4);
    if (kind == 0) return atoms[below(std::size(atoms))];
    if (kind == 1) return make_string();
    if (kind == 2) return std::to_string(below(1 << 24) * 7919L - 50000000);
    if (kind == 3) return std::to_string(below(1 << 24) / 37.0);
    std::string text = kind == 4 ? "[" : "{";
    for (unsigned count = 1 + below(7); count; count--) {
        text.append(below(4), ' ');
        if (kind == 5) text += make_string() + ":\t";
        text += make_value(depth - 1);
        text += count > 1 ? ",\n" : "";
    }
    return text + (kind == 4 ? "]" : "}");
}

// What each part of the library makes of a document.
static std::string describe(const simdjson::padded_string &document) {
    std::string text(document.size() + simdjson::SIMDJSON_PADDING, 0);
    size_t size = 0;
    bool has_failed = simdjson::minify(document.data(), document.size(), text.data(), size);
    text.resize(has_failed ? 0 : size);
    text += simdjson::validate_utf8(document.data(), document.size()) ? "valid" : "invalid";

    simdjson::dom::parser parser;
    auto tree = parser.parse(document);
    text += tree.error() ? simdjson::error_message(tree.error()) : simdjson::to_string(tree.value_unsafe());

    simdjson::ondemand::parser lazy_parser;
    auto lazy_tree = lazy_parser.iterate(document);
    auto fields = lazy_tree.count_fields();
    return text + (fields.error() ? simdjson::error_message(fields.error()) : std::to_string(fields.value_unsafe()));
}

int main(int count, char **arguments) {
    printf("chose %s\n", simdjson::get_active_implementation()->name().c_str());
    for (auto implementation : simdjson::get_available_implementations()) {
        if (!implementation->supported_by_runtime_system()) continue;
        simdjson::get_active_implementation() = implementation;
        seed = 0;
        for (int number = 0; number < 100 * atoi(arguments[1]); number++) {
            std::string document = make_value(4);
            if (number % 2) {
                unsigned position = below(document.size());
                document[position] = below(256);
            }
            std::string text = describe(document);
            unsigned sum = checksum((const unsigned char *)text.data(), text.size());
            printf("%s %d: %zu bytes, %08x\n", implementation->name().c_str(), number, text.size(), sum);
        }
    }
}
