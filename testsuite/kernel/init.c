// The only program of the kernel that scripts/check-kernel boots. It tries each subsystem in turn.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <net/if.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CPUS = 2, STEPS = 100000, DATA_BYTES = 300000 };

static char data[DATA_BYTES], buffer[1 << 21];

static void finish(void) {
    fflush(stdout);
    reboot(RB_AUTOBOOT);
}

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (printf("init: FAILED %s: %s\n", #condition, strerror(errno)), finish()))

static size_t read_all(int file) {
    size_t length = 0;
    for (ssize_t more; (more = read(file, buffer + length, sizeof buffer - 1 - length)) > 0;)
        length += more;
    buffer[length] = 0;
    close(file);
    return length;
}

static void write_all(int file, const char *bytes, size_t length) {
    for (ssize_t done; length > 0; bytes += done, length -= done)
        REQUIRE((done = write(file, bytes, length)) > 0);
    close(file);
}

static size_t read_file(const char *path) { return read_all(open(path, O_RDONLY)); }

static void write_file(const char *path, const char *bytes, size_t length) {
    write_all(open(path, O_WRONLY | O_CREAT, 0600), bytes, length);
}

static void load_module(const char *path) { REQUIRE(syscall(SYS_finit_module, open(path, O_RDONLY), "", 0) == 0); }

static void try_library(void) {
    volatile double two = 2;
    snprintf(buffer, sizeof buffer, "%.12f %.20Lf %g", exp(two), sqrtl(two) / 2, strtod("0x1.8p3", 0));
    REQUIRE(!strncmp(buffer, "7.389056098931 0.707106781186547524", 35) && strstr(buffer, " 12"));
}

static atomic_long total;

static void *count_on(void *cpu) {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET((long)cpu, &only);
    REQUIRE(sched_setaffinity(0, sizeof only, &only) == 0 && sched_getcpu() == (long)cpu);
    for (int step = 0; step < STEPS; step++)
        total++;
    return 0;
}

static void try_processors(void) {
    pthread_t threads[CPUS];
    for (long cpu = 0; cpu < CPUS; cpu++)
        REQUIRE(pthread_create(&threads[cpu], 0, count_on, (void *)cpu) == 0);
    for (int cpu = 0; cpu < CPUS; cpu++)
        pthread_join(threads[cpu], 0);
    REQUIRE(total == CPUS * STEPS);
}

static void try_modules(void) {
    load_module("/ext2.ko");
    load_module("/test_list_sort.ko");
}

static void try_file_system(void) {
    write_file("/dev/ram0", buffer, read_file("/disk"));
    REQUIRE(mount("/dev/ram0", "/mnt", "ext2", 0, 0) == 0);
    write_file("/mnt/data", data, sizeof data);
    REQUIRE(umount("/mnt") == 0 && mount("/dev/ram0", "/mnt", "ext2", MS_RDONLY, 0) == 0);
    REQUIRE(read_file("/mnt/data") == sizeof data && !memcmp(buffer, data, sizeof data));
}

static void try_network(void) {
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    struct sockaddr_in address = {AF_INET, htons(7000), {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(ioctl(listener, SIOCSIFFLAGS, &loopback) == 0);
    REQUIRE(bind(listener, (void *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
    if (fork() == 0) {
        int client = socket(AF_INET, SOCK_STREAM, 0);
        REQUIRE(connect(client, (void *)&address, sizeof address) == 0);
        write_all(client, data, sizeof data);
        _exit(0);
    }
    REQUIRE(read_all(accept(listener, 0, 0)) == sizeof data && !memcmp(buffer, data, sizeof data));
    REQUIRE(wait(0) > 0);
}

static void try_tracing(void) {
    REQUIRE(mount("", "/sys/kernel/tracing", "tracefs", 0, 0) == 0 && chdir("/sys/kernel/tracing") == 0);
    write_file("set_ftrace_filter", "vfs_read", 8);
    write_file("current_tracer", "function", 8);
    read_file("/disk");
    write_file("tracing_on", "0", 1);
    REQUIRE(read_file("trace") > 0 && strstr(buffer, "vfs_read <-"));
}

static void try_mitigations(void) {
    REQUIRE(read_file("/sys/devices/system/cpu/vulnerabilities/spectre_v2") > 0);
    printf("init: spectre_v2 is %s", buffer);
    REQUIRE(strncmp(buffer, "Vulnerable", 10));
}

#define TRY(name) (try_##name(), puts("init: passed " #name), fflush(stdout))

int main(void) {
    for (int at = 0; at < DATA_BYTES; at++)
        data[at] = rand();
    REQUIRE(mount("", "/dev", "devtmpfs", 0, 0) == 0 && mount("", "/sys", "sysfs", 0, 0) == 0);
    TRY(library);
    TRY(processors);
    TRY(modules);
    TRY(file_system);
    TRY(network);
    TRY(tracing);
    TRY(mitigations);
    puts("init: all passed");
    finish();
}
