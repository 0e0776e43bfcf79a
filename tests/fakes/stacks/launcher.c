/*
 * Launches kernels from awkward stacks, for tests/cli/test_stacks.py. Each argument names a case. Where the C library
 * can unwind too, a case prints what it finds: the kernel's name, then "FILE+ADDRESS" for each caller.
 */
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "fake_gpu.h"

enum { STREAM = 7, SMALL_STACK_BYTES = 256 << 10, PAGE_BYTES = 4096, MOST_CALLERS = 64 };

static const char *name, *folder;

static __attribute__((noinline)) void launch(void)
{
    fake_kernel(name, 10, STREAM);
}

static __attribute__((noinline)) void launch_and_print(void)
{
    void *callers[MOST_CALLERS];
    const int count = backtrace(callers, MOST_CALLERS);
    printf("%s", name);
    for (int i = 0, own = 0; i < count; i++) {
        Dl_info info;
        struct link_map *map;
        own |= callers[i] == __builtin_return_address(0);
        if (own && dladdr1(callers[i], &info, (void **)&map, RTLD_DL_LINKMAP))
            printf(" %s+%tx", basename(info.dli_fname), (char *)callers[i] - (char *)NULL - 1 - map->l_addr);
    }
    puts("");
    fake_kernel(name, 10, STREAM);
}

static __attribute__((noinline)) void often(void)
{
    for (int i = 0; i < 3; i++)
        fake_kernel("same", 1000, STREAM);
}

static __attribute__((noinline)) void seldom(void)
{
    fake_kernel("same", 1000, STREAM);
}

static void eager(void)
{
    for (int i = 0; i < 2000; i++) {
        often();
        seldom();
    }
}

static __attribute__((noinline)) void updated(void)
{
    for (int i = 0; i < 4; i++)
        fake_kernel("same", 1000, STREAM);
}

static void graph(void)
{
    fake_capture_begin();
    often();
    seldom();
    struct fake_graph *source = fake_capture_end(), *clone = fake_graph_clone(source);
    struct fake_graph *executable = fake_graph_instantiate(clone);
    fake_graph_destroy(source);
    fake_graph_destroy(clone);
    for (int i = 0; i < 10; i++)
        fake_graph_launch(executable, STREAM);
    fake_capture_begin();
    updated();
    source = fake_capture_end();
    fake_graph_update(executable, source);
    fake_graph_launch(executable, STREAM);
    fake_graph_destroy(source);
    fake_graph_destroy(executable);
}

static __attribute__((noinline)) void each_call(void)
{
    fake_copy(FAKE_DEVICE_TO_HOST, 8, 10, STREAM);
    fake_memset(8, 10, STREAM);
    fake_event_record(1, STREAM);
    fake_stream_synchronize(STREAM);
}

static __attribute__((noinline)) void with_aligned_frame(size_t size)
{
    _Alignas(128) char aligned[128];
    char *grown = __builtin_alloca(size);
    __asm__ volatile("" ::"r"(aligned), "r"(grown) : "memory");
    launch_and_print();
}

static int compare(const void *a, const void *b)
{
    with_aligned_frame(strlen(name));
    return *(const int *)a - *(const int *)b;
}

static void frames(void)
{
    int pair[] = {2, 1};
    qsort(pair, 2, sizeof *pair, compare);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static __attribute__((noinline)) void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        launch();
}

static void deep(void)
{
    recurse(20000);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static __attribute__((noinline)) void branch(unsigned path, int depth)
{
    if (!depth) {
        char own[16];
        snprintf(own, sizeof own, "%u", path);
        fake_kernel(own, 10, STREAM);
    } else if (path >> (depth - 1) & 1) {
        branch(path, depth - 1);
        __asm__ volatile("nop");
    } else {
        branch(path, depth - 1);
        __asm__ volatile("nop; nop");
    }
}

/* More frames than a thread remembers. A kernel's name tells its stack. */
static void many(void)
{
    for (unsigned i = 1; i <= 3000; i++) {
        branch(i * 2654435761U, 32);
        if (i % 100 == 0)
            usleep(1000);
    }
}

static void launch_at_end(void *unused)
{
    (void)unused;
    launch();
}

static void *work_in_thread(void *key)
{
    pthread_setspecific(*(pthread_key_t *)key, key);
    launch();
    return NULL;
}

static void threads(void)
{
    pthread_key_t key;
    pthread_t ids[8];
    launch();
    pthread_key_create(&key, launch_at_end);
    for (int round = 0; round < 10; round++) {
        for (size_t i = 0; i < 8; i++)
            pthread_create(&ids[i], NULL, work_in_thread, &key);
        for (size_t i = 0; i < 8; i++)
            pthread_join(ids[i], NULL);
    }
}

static __attribute__((noinline)) void in_child(bool launches)
{
    const pid_t child = fork();
    int status;
    if (child == 0) {
        if (launches) {
            launch();
            fake_synchronize();
        }
        exit(0);
    }
    if (waitpid(child, &status, 0) < 0 || status != 0)
        exit(1);
}

static void *work_beside_forks(void *unused)
{
    for (int i = 0; i < 2000; i++)
        recurse(i % 300);
    return unused;
}

/* Only the first child can use the GPU, since CUDA has not started yet. */
static void forks(void)
{
    pthread_t id;
    in_child(true);
    launch();
    pthread_create(&id, NULL, work_beside_forks, NULL);
    for (int i = 0; i < 30; i++)
        in_child(false);
    pthread_join(id, NULL);
}

/* With nothing readable on either side. */
static char *guarded_stack(void)
{
    char *pages = mmap(NULL, SMALL_STACK_BYTES + 2 * PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + PAGE_BYTES, SMALL_STACK_BYTES, PROT_READ | PROT_WRITE);
    return pages + PAGE_BYTES;
}

static __attribute__((noinline)) void in_context(void)
{
    recurse(100);
}

static void context(void)
{
    static ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = guarded_stack(), .ss_size = SMALL_STACK_BYTES};
    there.uc_link = &here;
    makecontext(&there, in_context, 0);
    swapcontext(&here, &there);
}

static void on_signal(int number)
{
    (void)number;
    launch_and_print(); /* NOLINT(bugprone-signal-handler): it is raised where that is safe */
}

static void signals(void)
{
    stack_t before;
    sigaltstack(&(stack_t){.ss_sp = guarded_stack(), .ss_size = SMALL_STACK_BYTES}, &before);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    sigaltstack(&before, NULL);
}

static void plugins(void)
{
    for (int i = 0; i < 4; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/libplugin_%d.so", folder, i % 2 ? 200 : 1000);
        void *library = dlopen(path, RTLD_NOW);
        void (*call)(void (*)(void)) = dlsym(library, "plugin_call");
        call(launch_and_print);
        dlclose(library);
    }
}

#ifdef __x86_64__
/* Each calls its first argument. The first has no unwind table, and the second's is wrong; both load rbp from rsi. */
void without_table(void (*function)(void), uintptr_t rbp);
void with_wrong_table(void (*function)(void), uintptr_t rbp);
__asm__(
    ".text\n"
    "without_table: push %rbp; mov %rsi, %rbp; call *%rdi; pop %rbp; ret\n"
    "with_wrong_table: .cfi_startproc; push %rbp; mov %rsi, %rbp; .cfi_def_cfa %rbp, 16; call *%rdi; pop %rbp; ret\n"
    ".cfi_endproc\n");

static void junk(void)
{
    uintptr_t loop[2] = {(uintptr_t)loop, (uintptr_t)junk + 8};
    const uintptr_t values[] = {
        0, 8, -(uintptr_t)8, -(uintptr_t)16, (uintptr_t)loop, (uintptr_t)loop + 1, (uintptr_t)loop + (64 << 20)};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        without_table(launch, values[i]);
        with_wrong_table(launch, values[i]);
    }
}

static void junk_in_context(void)
{
    static ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = guarded_stack(), .ss_size = SMALL_STACK_BYTES};
    there.uc_link = &here;
    makecontext(&there, junk, 0);
    swapcontext(&here, &there);
}

static __attribute__((noinline)) void generated(void)
{
    /* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xE5, 0xFF, 0xD7, 0x5D, 0xC3};
    char *page = mmap(NULL, 2 * (size_t)PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void (*call)(void (*)(void)) = memcpy(page + PAGE_BYTES, code, sizeof code);
    mprotect(page, 2 * (size_t)PAGE_BYTES, PROT_READ | PROT_EXEC);
    call(launch);
}
#endif

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"eager", eager},         {"graph", graph},
        {"calls", each_call},     {"frames", frames},
        {"deep", deep},           {"many", many},
        {"threads", threads},     {"forks", forks},
        {"context", context},     {"signals", signals},
        {"plugins", plugins},
#ifdef __x86_64__
        {"junk", junk},           {"junk-in-context", junk_in_context},
        {"generated", generated},
#endif
    };
    folder = getenv("PLUGINS");
    for (int i = 1; i < argc; i++)
        for (size_t k = 0; k < sizeof cases / sizeof *cases; k++)
            if (strcmp(name = argv[i], cases[k].name) == 0)
                cases[k].run();
    fake_synchronize();
    return 0;
}
