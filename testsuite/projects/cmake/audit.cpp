#include <cstdio>

#include "ledger.h"

int main() {
    Account *account = open_account(100);
    long left = account->withdraw(70);
    try {
        account->withdraw(50);
    } catch (const Overdrawn &error) {
        std::printf("%ld left, %ld short, %d attempts\n", left, error.missing, attempts);
    }
    delete account;
}
