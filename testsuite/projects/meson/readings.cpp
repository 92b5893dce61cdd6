#include <pthread.h>

extern "C" int record(int reading);

static void *record_elsewhere(void *total) {
    *static_cast<int *>(total) = record(100);
    return nullptr;
}

int main() {
    int other_total = 0;
    pthread_t thread;
    record(1);
    pthread_create(&thread, nullptr, record_elsewhere, &other_total);
    pthread_join(thread, nullptr);
    try {
        throw record(2);
    } catch (int total) {
        return total != 3 || other_total != 100;
    }
}
