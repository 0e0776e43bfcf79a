#include "stacks/python.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { OWNED_BY_C = 3 /* and above */, REFERENCE_TAGS = 3, NO_ARGUMENTS = 4, SHUTDOWN_PATIENCE_MS = 2000 };

/* Written once, before `readable`. */
static struct wsg_python_layout layout;
static char trouble_text[200];
static struct {
    const char *(*version)(void);
    int (*is_initialized)(void);
    const char *(*own_state)(void);
    int (*add_pending_call)(int (*call)(void *), void *argument);
    const void *code_type;
    /* These need the GIL. */
    void *(*import)(const char *name);
    void *(*new_function)(void *definition, void *self, void *module);
    void *(*call_method)(void *object, void *name, ...);
    void *(*new_text)(const char *text);
    void (*release)(void *object);
    void (*clear_error)(void);
} api;

static atomic_bool readable;
static atomic_int search; /* 0: none found yet, 1: a thread looks, 2: settled */

/* At shutdown, the main thread frees the frames of the others wherever they are. */
static atomic_bool shutdown_watched, shutting_down;
static atomic_uint readers;
static _Thread_local enum { UNKNOWN_THREAD, MAIN_THREAD, OTHER_THREAD } role;

static bool look_up(void *library)
{
    const struct {
        const char *name;
        void *place;
    } wanted[] = {{"Py_IsInitialized", &api.is_initialized},
                  {"PyGILState_GetThisThreadState", &api.own_state},
                  {"Py_AddPendingCall", &api.add_pending_call},
                  {"PyCode_Type", &api.code_type},
                  {"PyImport_ImportModule", &api.import},
                  {"PyCFunction_NewEx", &api.new_function},
                  {"PyObject_CallMethodObjArgs", &api.call_method},
                  {"PyUnicode_FromString", &api.new_text},
                  {"Py_DecRef", &api.release},
                  {"PyErr_Clear", &api.clear_error}};
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++) {
        void *symbol = dlsym(library, wanted[i].name);
        if (!symbol)
            return false;
        memcpy(wanted[i].place, &symbol, sizeof symbol);
    }
    return true;
}

static int find_library(struct dl_phdr_info *info, size_t size, void *path)
{
    (void)size;
    return info->dlpi_name && strstr(info->dlpi_name, "libpython3.") && (*(char **)path = strdup(info->dlpi_name));
}

/* A program may have loaded libpython privately. The handle is kept, so that it stays. */
static void *open_interpreter(void)
{
    char *path = NULL;
    dl_iterate_phdr(find_library, (void *)&path);
    void *library = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    free(path);
    return library ? library : RTLD_DEFAULT;
}

/* Returns whether there is a Python. */
static bool examine(void)
{
    void *library = open_interpreter();
    if (!(api.version = dlsym(library, "Py_GetVersion"))) {
        dlerror();
        return false;
    }
    /* Py_GetVersion writes to a buffer that all threads share, so it is for those who have no Py_Version. */
    const unsigned long *number = dlsym(library, "Py_Version");
    char *rest = NULL;
    const unsigned long major = number ? *number >> 24 : strtoul(api.version(), &rest, 10);
    const unsigned long minor = number ? *number >> 16 & 0xFF : strtoul(rest + (*rest == '.'), NULL, 10);
    const bool wider_objects = minor < 13 && dlsym(library, "_Py_ForgetReference"); /* --with-trace-refs */
    if (major == 3 && !wider_objects && look_up(library) &&
        wsg_python_layout_find((unsigned)minor, dlsym(library, "_PyRuntime"), &layout))
        readable = true;
    else
        snprintf(trouble_text, sizeof trouble_text,
                 "the frames of this Python %lu.%lu can't be read, so stacks have native frames only; use an ordinary "
                 "build of CPython 3.10 to 3.14",
                 major, minor);
    dlerror();
    return true;
}

const struct wsg_python_layout *wsg_python_find(const char **trouble)
{
    int idle = 0;
    if (atomic_compare_exchange_strong(&search, &idle, 1))
        search = examine() ? 2 : 0;
    /* Not for ever: that thread may wait for the loader's lock, which this one holds if it runs a constructor. */
    for (int waited_ms = 0; search == 1 && waited_ms < 100; waited_ms++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    *trouble = search == 2 && trouble_text[0] ? trouble_text : NULL;
    return readable ? &layout : NULL;
}

static void *before_shutdown(void *self, void *unused)
{
    (void)self, (void)unused;
    shutting_down = true;
    for (int waited_ms = 0; readers && waited_ms < SHUTDOWN_PATIENCE_MS; waited_ms++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return api.new_text("");
}

/* The main thread runs this with the GIL, at the latest just before its atexit functions. */
static int register_for_shutdown(void *unused)
{
    (void)unused;
    static struct {
        const char *name;
        void *(*function)(void *self, void *arguments);
        int flags;
        const char *documentation;
    } definition = {"warpsight_stop_reading_stacks", before_shutdown, NO_ARGUMENTS, NULL};
    void *module = api.import("atexit"), *name = module ? api.new_text("register") : NULL;
    void *function = name ? api.new_function(&definition, NULL, NULL) : NULL;
    void *result = function ? api.call_method(module, name, function, NULL) : NULL;
    if (!result)
        api.clear_error();
    api.release(result);
    api.release(function);
    api.release(name);
    api.release(module);
    return 0;
}

static void find_group(struct wsg_python_cursor *cursor)
{
    const char *frame = cursor->frame, *last = NULL;
    for (bool ends = false; frame && !ends; frame = wsg_python_pointer_at(frame, layout.frame_previous)) {
        last = frame;
        ends = layout.minor == 10 || frame[layout.frame_entry] >= (layout.minor == 11 ? 1 : OWNED_BY_C);
    }
    cursor->group_end = frame;
    cursor->anchor = (uintptr_t)(layout.minor >= 12 ? last : cursor->call);
    if (layout.minor < 12 && cursor->call)
        cursor->call = wsg_python_pointer_at(cursor->call, layout.call_previous);
}

static const char *own_state(void)
{
    if (role == UNKNOWN_THREAD)
        role = syscall(SYS_gettid) == getpid() ? MAIN_THREAD : OTHER_THREAD;
    if (role == OTHER_THREAD)
        readers++;
    if ((role == OTHER_THREAD && shutting_down) || !api.is_initialized())
        return NULL;
    const char *state = api.own_state();
    if (state && role == OTHER_THREAD && !shutdown_watched && !atomic_exchange(&shutdown_watched, true))
        shutdown_watched = api.add_pending_call(register_for_shutdown, NULL) == 0;
    return state;
}

bool wsg_python_begin(struct wsg_python_cursor *cursor)
{
    *cursor = (struct wsg_python_cursor){0};
    if (!readable)
        return false;
    const char *state = own_state();
    if (state && layout.state_call)
        cursor->call = wsg_python_pointer_at(state, layout.state_call);
    if (state && layout.state_frame)
        cursor->frame = wsg_python_pointer_at(state, layout.state_frame);
    else if (cursor->call)
        cursor->frame = wsg_python_pointer_at(cursor->call, layout.call_frame);
    if (cursor->frame)
        find_group(cursor);
    else
        wsg_python_end();
    return cursor->frame != NULL;
}

void wsg_python_end(void)
{
    if (role == OTHER_THREAD)
        readers--;
}

static int64_t offset_in(const char *frame, const char *code)
{
    if (layout.minor == 10)
        return 2 * (int64_t) * (const int *)(frame + layout.frame_instruction);
    const char *start = code + layout.code_instructions;
    const int32_t copy = layout.frame_copy ? *(const int32_t *)(frame + layout.frame_copy) : 0;
    if (copy > 0) /* a count, and then the copies */
        start = wsg_python_pointer_at(wsg_python_pointer_at(code, layout.code_copies), 8 + 8 * (uint64_t)copy);
    return (int64_t)((uintptr_t)wsg_python_pointer_at(frame, layout.frame_instruction) - (uintptr_t)start);
}

/* NULL for a frame that the interpreter keeps for itself. The one under an __init__ has that as its file too. */
static const char *code_of(const char *frame)
{
    if (layout.minor >= 12 && frame[layout.frame_entry] >= OWNED_BY_C)
        return NULL;
    const char *code = wsg_python_pointer_at(frame, layout.frame_code);
    code -= (uintptr_t)code & REFERENCE_TAGS;
    bool real = code && wsg_python_pointer_at(code, layout.object_type) == api.code_type &&
                (layout.minor < 13 ||
                 wsg_python_pointer_at(code, layout.code_file) != wsg_python_pointer_at(code, layout.code_name));
    return real ? code : NULL;
}

bool wsg_python_next(struct wsg_python_cursor *cursor, struct wsg_python_frame *out)
{
    while (cursor->frame != cursor->group_end) {
        const char *frame = cursor->frame, *code = code_of(frame);
        cursor->frame = wsg_python_pointer_at(frame, layout.frame_previous);
        if (code) {
            *out = (struct wsg_python_frame){code, offset_in(frame, code)};
            return true;
        }
    }
    find_group(cursor);
    return false;
}

void wsg_python_abandon(void)
{
    readers = 0;
    role = UNKNOWN_THREAD;
    shutdown_watched = false; /* a child may have lost the pending call or the atexit function */
    if (search == 1)
        search = 0;
}
