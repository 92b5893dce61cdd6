struct Overdrawn {
    long missing;
};

struct Account {
    virtual ~Account() = default;
    virtual long withdraw(long amount) = 0;
};

extern thread_local int attempts;

Account *open_account(long balance);
