/* Words for threads, children and ways to end. */
#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "script/script.h"

enum { MOST_THREADS = 64 };

static struct {
    pthread_t id;
    struct block body;
} threads[MOST_THREADS];
static size_t thread_count;
static atomic_bool joining, flags[128];

void sleep_ms(uint64_t ms)
{
    usleep((useconds_t)ms * 1000);
}

static void *run_thread(void *body)
{
    run_block(*(struct block *)body);
    return NULL;
}

static void start_threads(struct step step)
{
    for (uint64_t i = number(step, 0); i > 0; i--, thread_count++) {
        if (thread_count == MOST_THREADS)
            abort();
        threads[thread_count].body = step.body;
        if (pthread_create(&threads[thread_count].id, NULL, run_thread, &threads[thread_count].body) != 0)
            abort();
    }
}

static void join_threads(void)
{
    joining = true;
    while (thread_count)
        pthread_join(threads[--thread_count].id, NULL);
    joining = false;
}

static void until_joined(struct step step)
{
    while (!joining)
        run_block(step.body);
}

/* The parent waits, and fails if the child did. */
static void run_child(struct step step)
{
    pid_t child = fork();
    if (child == 0) {
        run_block(step.body);
        exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    if (status != 0) {
        fprintf(stderr, "script: a child ended with the wait status %d\n", status);
        _exit(98);
    }
}

static void execute(struct step step)
{
    step.body.first[-1] = "script";
    *step.body.end = NULL;
    execv("/proc/self/exe", step.body.first - 1);
    abort();
}

static void load(struct step step)
{
    if (!dlopen(text(step, 0), RTLD_NOW))
        abort();
}

static void pause_ms(struct step step)
{
    sleep_ms(number(step, 0));
}

/* Lets threads take turns. A flag is named by a letter, and is lowered by the thread that awaited it. */
static void raise_flag(struct step step)
{
    flags[*step.arguments[0] & 127] = true;
}

static void await_flag(struct step step)
{
    while (!atomic_exchange(&flags[*step.arguments[0] & 127], false))
        sleep_ms(1);
}

static void await_input(void)
{
    while (getchar() != EOF)
        continue;
}

/* Unbuffered, so that children can take turns at one input. */
static void await_line(void)
{
    puts("waiting");
    for (char byte = 0; byte != '\n' && read(STDIN_FILENO, &byte, 1) == 1;)
        continue;
}

static void say(struct step step)
{
    puts(text(step, 0));
}

static void leave(struct step step)
{
    exit((int)number(step, 0));
}

static void leave_at_once(struct step step)
{
    _exit((int)number(step, 0));
}

static void send_signal(struct step step)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal((int)number(step, 0), SIG_DFL);
    raise((int)number(step, 0));
}

static bool library_is_busy(void)
{
    glob_t found;
    bool busy = false;
    glob("/proc/self/task/*/stat", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char stat[128];
        wsg_read_small_file(found.gl_pathv[i], stat, sizeof stat);
        busy |= strstr(stat, "(warpsight) ") && !strstr(stat, "(warpsight) S");
    }
    globfree(&found);
    return busy;
}

/* Keeps a program that makes events without pause from outrunning the library on a crowded machine. */
static void await_library(void)
{
    while (library_is_busy())
        sleep_ms(1);
}

static void print_peak_memory(struct step step)
{
    FILE *status = fopen("/proc/self/status", "re");
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, "VmHWM:", 6) == 0)
            printf("%s %lu\n", text(step, 0), strtoul(line + 6, NULL, 10) << 10);
    if (status)
        fclose(status);
}

const struct word process_words[] = {
    {"threads", 1, .run = start_threads},  /* COUNT { } */
    {"until-joined", .run = until_joined}, /* { } */
    {"fork", .run = run_child},            /* { } */
    {"exec", .run = execute},              /* { } */
    {"join", .run_plain = join_threads},
    {"raise", 1, .run = raise_flag},
    {"await", 1, .run = await_flag},
    {"await-input", .run_plain = await_input}, /* its end */
    {"await-line", .run_plain = await_line},   /* after it has said "waiting" */
    {"load-library", 1, .run = load},
    {"await-library", .run_plain = await_library},
    {"sleep-ms", 1, .run = pause_ms},
    {"say", 1, .run = say},
    {"exit", 1, .run = leave},
    {"_exit", 1, .run = leave_at_once},
    {"signal", 1, .run = send_signal},
    {"peak-bytes", 1, .run = print_peak_memory}, /* LABEL */
    {0},
};
