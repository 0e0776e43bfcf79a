/* Modules, and where in them kernels spend their time. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "driver/driver.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the lists and the trees */
static struct fake_module *modules;
static _Thread_local const struct fake_mix *thread_mix;

static void read_cubin(struct fake_module *module, const char *path)
{
    FILE *file = fopen(path, "re");
    struct stat status;
    if (!file || fstat(fileno(file), &status) != 0)
        fake_fail("a module's file can't be opened");
    module->bytes = (size_t)status.st_size;
    module->cubin = fake_allocate(NULL, module->bytes);
    if (fread(module->cubin, 1, module->bytes, file) != module->bytes)
        fake_fail("a module's file can't be read");
    fclose(file);
}

struct fake_module *fake_module_load(const char *path)
{
    struct fake_call call = ENTER_DRIVER(cuModuleLoad);
    struct fake_module *module = fake_allocate(NULL, sizeof *module);
    *module = (struct fake_module){.context = call.context};
    read_cubin(module, path);
    /* CUPTI's own has 32 bits, and was seen to be the same for two cubins of one size. */
    module->checksum = (uint32_t)(module->bytes * 2654435761U);
    TELL_CUPTI(module, CUPTI_CBID_RESOURCE_MODULE_LOADED, module);
    pthread_mutex_lock(&lock);
    module->next = modules;
    modules = module;
    pthread_mutex_unlock(&lock);
    fake_leave(call);
    return module;
}

static void unload(struct fake_module *module)
{
    TELL_CUPTI(module, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, module);
    explicit_bzero(module->cubin, module->bytes);
    free(atomic_exchange(&module->cubin, NULL));
}

void fake_module_unload(struct fake_module *module)
{
    if (!module->cubin)
        fake_fail("a module was unloaded twice");
    struct fake_call call = ENTER_DRIVER(cuModuleUnload);
    unload(module);
    fake_leave(call);
}

void fake_unload_modules(CUcontext context)
{
    pthread_mutex_lock(&lock);
    struct fake_module *module = modules;
    pthread_mutex_unlock(&lock);
    for (; module; module = module->next)
        if (module->context == context && module->cubin)
            unload(module);
}

/* Steps past the number that follows `sign`, if that comes next. */
static unsigned number_after(const char **text, char sign, int base, unsigned otherwise)
{
    return **text == sign ? (unsigned)strtoul(*text + 1, (char **)text, base) : otherwise;
}

static void read_mix(struct fake_mix *mix, const char *text)
{
    unsigned percent = 0;
    for (; *text && mix->count < WSG_COUNT_OF(mix->stalls); text += *text == ',') {
        struct fake_stall *stall = &mix->stalls[mix->count++];
        size_t length = strcspn(text, "@=");
        snprintf(stall->reason, sizeof stall->reason, "%.*s", (int)length, text);
        text += length;
        stall->offset = number_after(&text, '@', 16, 0);
        stall->instructions = number_after(&text, '+', 10, 1);
        percent += stall->percent = number_after(&text, '=', 10, 0);
        stall->not_issued_percent = number_after(&text, '/', 10, 0);
        if (!stall->instructions || stall->not_issued_percent > stall->percent ||
            (stall->not_issued_percent && stall->instructions > 1))
            fake_fail("a stall needs an instruction, and only one of which some samples are not issued");
    }
    if (*text || percent != 100)
        fake_fail("a mix of stalls must add up to 100, in at most 8 parts");
}

void fake_set_stalls(struct fake_module *module, const char *mix)
{
    thread_mix = NULL;
    if (!module)
        return;
    struct fake_mix *made = fake_allocate(NULL, sizeof *made);
    *made = (struct fake_mix){.module = module};
    read_mix(made, mix);
    pthread_mutex_lock(&lock);
    made->next = module->mixes;
    thread_mix = module->mixes = made;
    pthread_mutex_unlock(&lock);
}

void fake_place_kernel(struct fake_work *work)
{
    work->mix = thread_mix;
    if (!work->mix)
        return;
    pthread_mutex_lock(&lock);
    work->function = fake_keep_name(&work->mix->module->functions, work->name);
    pthread_mutex_unlock(&lock);
}

void fake_stalls_state(int device, struct fake_stalls_state *state)
{
    *state = fake_sampling_lock()->gpus[device].pcs;
    fake_sampling_unlock();
}
