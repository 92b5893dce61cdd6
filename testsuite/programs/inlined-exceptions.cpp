// Small functions that throw, catch and clean up, called where an optimiser inlines them into invokes.
#include <cstdio>

struct Noisy {
    const char *name;
    ~Noisy() { std::printf("~%s ", name); }
};

struct Large {
    long words[5];
};

__attribute__((noinline)) void raise(int kind) {
    if (kind == 1) throw 1;
    if (kind == 2) throw 2.0;
    if (kind == 3) throw "three";
}

static inline int cleans_up(int kind) {
    Noisy inner{"inner"};
    raise(kind);
    return kind + 10;
}

static inline int catches_int(int kind) {
    try {
        return cleans_up(kind);
    } catch (int caught) {
        return -caught;
    }
}

static inline int catches_all(int kind) noexcept {
    try {
        return cleans_up(kind);
    } catch (...) {
        return -100;
    }
}

static inline long spoils_its_copy(Large copy, int kind) {
    copy.words[kind] = 0;
    raise(kind);
    return copy.words[0] + copy.words[4];
}

int main() {
    Large large{{1, 2, 3, 4, 5}};
    for (int kind = 0; kind < 5; kind++) {
        int progress = 0;
        try {
            Noisy outer{"outer"};
            progress = catches_all(kind);
            progress += catches_int(kind);
            progress += spoils_its_copy(large, kind);
        } catch (double caught) {
            std::printf("double %g ", caught);
        } catch (const char *caught) {
            std::printf("text %s ", caught);
        } catch (int caught) {
            std::printf("int %d ", caught);
        }
        std::printf("%d %ld\n", progress, large.words[kind]);
    }
}
