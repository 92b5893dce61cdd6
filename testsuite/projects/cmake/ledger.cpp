#include "ledger.h"

thread_local int attempts;

namespace {
struct Savings : Account {
    long balance;
    explicit Savings(long balance) : balance(balance) {}
    long withdraw(long amount) override {
        attempts++;
        if (amount > balance) throw Overdrawn{amount - balance};
        return balance -= amount;
    }
};
}

Account *open_account(long balance) { return new Savings(balance); }
