/* The words of a test's script. Each file of this folder has a table of them. */
#ifndef WSG_TESTS_FAKES_SCRIPT_H
#define WSG_TESTS_FAKES_SCRIPT_H

#include <stdlib.h>

#include "fake_gpu.h"

struct block {
    char **first, **end;
};

struct step {
    char **arguments;
    struct block body;
};

struct word {
    const char *name;
    int arguments;
    void (*run)(struct step step);
    void (*run_plain)(void); /* instead of `run` */
};

/* Each ends with an empty entry. */
extern const struct word gpu_words[], stall_words[], memory_words[], nvtx_words[], process_words[], disk_words[];

void run_block(struct block block);

static inline uint64_t number(struct step step, int index)
{
    return strtoull(step.arguments[index], NULL, 10);
}

/* The argument, with a final '#' replaced by this thread's next number, from 0. It holds until the next call. */
const char *text(struct step step, int index);

void sleep_ms(uint64_t ms);

#endif
