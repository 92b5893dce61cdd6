// gdb: up
// gdb: print *numbers._M_impl._M_start@3
// gdb: print numbers
// gdb: whatis numbers
// gdb: print *(char **)&text
// gdb: print both
// gdb: print *this
// gdb: ptype shapes::Both
// gdb: ptype box
// gdb: print field
// gdb: print method
// gdb: print both.*field
// gdb: print colour
// gdb: print add
// gdb: print Base::instances
// gdb: print hidden
// gdb: set print object on
// gdb: print base
// gdb: tbreak shapes::Left::sides
// gdb: continue
// gdb: backtrace
// gdb: finish
// shows: $1 = {3, 1, 4}
// shows: type = std::vector<int, std::allocator<int> >
// shows: "a text that is too long to lie in the string"
// shows: &shapes::Both::own
// shows: shapes::Colour::green
// shows: (shapes::Both &)
// shows: Value returned is $14 = 4

#include <string>
#include <vector>

extern "C" void stop_here() {}

namespace shapes {
enum class Colour : unsigned char { red, green = 200 };

struct Base {
    static int instances;
    static constexpr long limit = -7;
    int id = ++instances;
    virtual int sides() const { return 0; }
};
int Base::instances;

struct Left : virtual Base {
    int left = 2;
    int sides() const override { return 2 * left; }
};

class Right : public virtual Base {
protected:
    float right = 0.5f;
};

struct Both : Left, Right {
    long own = 9;
};

template <typename T, int N, typename... Rest> struct Box {
    T items[N];
    int visit(std::vector<int> numbers, const std::string &text, Base &base, Both &both);
};

namespace {
int hidden = 11;
}

template <typename T, int N, typename... Rest>
int Box<T, N, Rest...>::visit(std::vector<int> numbers, const std::string &text, Base &base, Both &both) {
    Box &box = *this;
    long Both::*field = &Both::own;
    int (Base::*method)() const = &Base::sides;
    Colour colour = Colour::green;
    auto add = [colour, &box](int more) { return more + int(colour) + box.items[0]; };
    stop_here();
    int sides = both.sides();
    sides += (base.*method)();
    return add(sides) + both.*field + numbers.size() + text.size() + hidden;
}
}

int main() {
    using namespace shapes;
    Both both;
    Box<short, 2, char, bool> box{{5, 6}};
    return box.visit({3, 1, 4}, "a text that is too long to lie in the string", both, both) == 0;
}
