// The ways in which a program ends, and in which it starts others.
#include "scenario.cuh"

#include <csignal>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

constexpr int OWN_STATUS = 7;
static const char SELF[] = "/proc/self/exe";

// A recording promises to hold what finished a second before the end.
static void ticks_a_second_ago(long count)
{
    ticks(count);
    finish();
    sleep(1);
}

static Scenario backlog("backlog", [](const Arguments &) {
    ticks(50000);
    return OWN_STATUS;
});

static Scenario running("running", [](const Arguments &) {
    ticks(100);
    finish();
    spin<<<1, 1>>>(2000 * MS);
    ticks(10);
    return OWN_STATUS;
});

static Scenario reset("reset", [](const Arguments &) {
    for (int i = 0; i < 2; i++) {
        ticks(100);
        finish();
        CHECK(cudaDeviceReset());
    }
    return 0;
});

// leave _exit|abort|crash|exec|wait: `wait` is for whoever sends a signal.
static Scenario leave("leave", [](const Arguments &args) {
    rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    signal(SIGINT, SIG_DFL); // A shell's background jobs ignore it.
    ticks_a_second_ago(500);
    printf("{\"pid\": %d}\n", int(getpid()));
    if (args.at(0) == "_exit")
        _exit(OWN_STATUS);
    if (args.at(0) == "abort")
        abort();
    if (args.at(0) == "crash")
        raise(SIGSEGV);
    if (args.at(0) == "exec")
        execl(SELF, "scenario", "count", "40", nullptr);
    sleep(30);
    return 1;
});

static bool succeeded(pid_t child)
{
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool in_fork(const std::function<void()> &body)
{
    pid_t child = fork();
    if (child == 0) {
        body();
        exit(0);
    }
    return succeeded(child);
}

// Each process launches a number of its own.
static Scenario family("family", [](const Arguments &) {
    bool well = in_fork([] {
        ticks(11);
        finish();
    });
    ticks(3);
    well &= in_fork([] { _exit(execl(SELF, "scenario", "count", "13", nullptr)); });
    pid_t spawned = 0;
    const char *words[] = {"scenario", "count", "17", nullptr};
    well &= posix_spawn(&spawned, SELF, nullptr, nullptr, const_cast<char **>(words), environ) == 0;
    well &= succeeded(spawned);
    ticks(4);
    finish();
    return well ? 0 : 1;
});

// The children inherit unwritten records, name a range and run the exit handlers.
static Scenario forks("forks", [](const Arguments &) {
    bool well = true;
    for (int i = 0; i < 20; i++) {
        Range range("parent");
        ticks(10);
        well &= in_fork([] { Range own("child"); });
    }
    finish();
    return well ? 0 : 1;
});

// Rank R launches 100 + R kernels.
static Scenario rank("rank", [](const Arguments &) {
    const char *number = getenv("RANK");
    ticks(100 + (number ? atoi(number) : 0));
    finish();
    return 0;
});
