/* What people call the things in a recording: kernels, regions, processes and devices. */
#ifndef WSG_ANALYSIS_NAMES_H
#define WSG_ANALYSIS_NAMES_H

#include "format/reader.h"

/* How native frames are named, and which frame stands for a stack; see analysis/sites.h. The lists are borrowed. */
struct wsg_site_options {
    struct wsg_word_list {
        const char **items;
        size_t count, capacity;
    } symbol_folders, inside, outside;
    bool by_stack; /* tables have a row for each whole stack */
};

/* A cache. Start with `{.recording = recording}`. Texts are any bytes, end in a NUL and hold until it is freed. */
struct wsg_names {
    const struct wsg_recording *recording;
    struct wsg_strings pool;
    struct wsg_map known;
    struct wsg_site_options site_options;
    struct wsg_sites *sites; /* made when a stack is first asked for */
    bool out_of_memory;      /* some text was given in a plainer form, or empty */
};

void wsg_names_free(struct wsg_names *names);

/* One of the recording's strings, demangled if it is a C++ symbol and as it is otherwise. */
struct wsg_text wsg_names_demangled(struct wsg_names *names, uint64_t string);

/* The same without return type, parameters and well-known namespaces; see wsg_shorten_symbol. */
struct wsg_text wsg_names_short(struct wsg_names *names, uint64_t string);

/* A kernel's demangled name, "memset", or "copy HtoD" and the like, from WSG_WORK_TYPE and WSG_WORK_NAME. */
struct wsg_text wsg_names_work(struct wsg_names *names, uint64_t type, uint64_t string);

/* "step/attention"; empty for region 0. Only the innermost WSG_PATH_LEVELS are spelt out. */
#define WSG_PATH_LEVELS 64
struct wsg_text wsg_names_region(struct wsg_names *names, uint64_t region);

/* The same, held by the pool and not cached, for a caller that goes through all regions. */
struct wsg_text wsg_names_region_in(struct wsg_names *names, struct wsg_strings *pool, uint64_t region);

/* "python train.py (rank 3, pid 4242)", with the host where the recording has several. */
struct wsg_text wsg_names_process(struct wsg_names *names, size_t stream);

/* "GPU 0 (NVIDIA H100)", with the host where the recording has several; "unknown GPU" for device 0. */
struct wsg_text wsg_names_device(struct wsg_names *names, uint64_t device);

#endif
