/* Words for the calls of fake_memory.h, and for the fake of PyTorch's allocator. A block is named by a letter. */
#include <dlfcn.h>
#include <stdio.h>

#include "fake_memory.h"
#include "script/script.h"

static _Thread_local uint64_t addresses[128];
static _Thread_local int64_t tensor_bytes[128];
static _Thread_local struct block during_free;
static uint64_t (*tensor)(uint64_t address, int64_t bytes);

#define NAMED(list) list[*step.arguments[0] & 127]

static void allocate(struct step step)
{
    NAMED(addresses) = fake_memory_allocate(step.arguments[1], number(step, 2));
}

static void release(struct step step)
{
    fake_memory_free(NAMED(addresses));
}

static void run_during_free(void)
{
    run_block(during_free);
}

static void release_slowly(struct step step)
{
    during_free = step.body;
    fake_memory_free_slowly(NAMED(addresses), run_during_free);
}

static void retain(struct step step)
{
    fake_memory_retain(NAMED(addresses));
}

static void map(struct step step)
{
    fake_memory_map(number(step, 1), number(step, 2), NAMED(addresses));
}

static void unmap(struct step step)
{
    fake_memory_unmap(number(step, 0), number(step, 1));
}

static void load_torch(struct step step)
{
    void *library = dlopen(step.arguments[0], RTLD_LAZY);
    tensor = library ? dlsym(library, "fake_tensor") : NULL;
    if (!tensor) {
        fprintf(stderr, "script: %s\n", dlerror());
        exit(2);
    }
}

static void make_tensor(struct step step)
{
    NAMED(tensor_bytes) = (int64_t)number(step, 1);
    NAMED(addresses) = tensor(0, NAMED(tensor_bytes));
}

static void drop_tensor(struct step step)
{
    tensor(NAMED(addresses), -NAMED(tensor_bytes));
}

const struct word memory_words[] = {
    {"allocate", 3, .run = allocate}, /* NEW ROUTE BYTES */
    {"free", 1, .run = release},
    {"free-during", 1, .run = release_slowly}, /* BLOCK { } */
    {"retain", 1, .run = retain},
    {"map", 3, .run = map},            /* HANDLE ADDRESS BYTES */
    {"unmap", 2, .run = unmap},        /* ADDRESS BYTES */
    {"torch", 1, .run = load_torch},   /* PATH of a libc10_cuda.so */
    {"tensor", 2, .run = make_tensor}, /* NEW BYTES */
    {"drop-tensor", 1, .run = drop_tensor},
    {0},
};
