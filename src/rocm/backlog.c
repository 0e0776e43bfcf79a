#include "rocm/backlog.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

enum {
    MOST_BEFORE_READING = 4096,
    SLACK = 4, /* what a map's spare room and an array's doubling may cost, per piece */
};

void wsg_rocm_backlog_init(struct wsg_rocm_backlog *backlog)
{
    *backlog = (struct wsg_rocm_backlog){.kernels = WSG_MAP_OF(struct wsg_rocm_kernel *),
                                         .running = WSG_MAP_OF(struct wsg_rocm_piece)};
}

void wsg_rocm_backlog_limit(struct wsg_rocm_backlog *backlog, size_t limit_bytes)
{
    backlog->most = limit_bytes / (SLACK * sizeof(struct wsg_rocm_piece));
}

static void let_go(struct wsg_rocm_kernel *kernel)
{
    if (kernel && --kernel->holders == 0)
        free(kernel);
}

void wsg_rocm_backlog_load(struct wsg_rocm_backlog *backlog, uint64_t id, const char *name, uint32_t registers,
                           uint32_t lds_bytes)
{
    static const char suffix[] = ".kd", prefix[] = "__amd_rocclr_"; /* the symbol is that of a kernel's descriptor */
    size_t length = strlen(name);
    if (length >= strlen(suffix) && strcmp(name + length - strlen(suffix), suffix) == 0)
        length -= strlen(suffix);
    struct wsg_rocm_kernel *kernel = malloc(sizeof *kernel + length + 1);
    struct wsg_rocm_kernel **slot = kernel ? wsg_map_put(&backlog->kernels, id) : NULL;
    if (!slot) {
        free(kernel);
        return;
    }
    kernel->holders = 1;
    kernel->registers = registers;
    kernel->lds_bytes = lds_bytes;
    kernel->internal = strncmp(name, prefix, strlen(prefix)) == 0;
    memcpy(kernel->name, name, length);
    kernel->name[length] = '\0';
    let_go(*slot);
    *slot = kernel;
}

struct wsg_rocm_kernel *wsg_rocm_backlog_kernel(const struct wsg_rocm_backlog *backlog, uint64_t id)
{
    struct wsg_rocm_kernel **slot = wsg_map_get(&backlog->kernels, id);
    return slot ? *slot : NULL;
}

void wsg_rocm_backlog_unload(struct wsg_rocm_backlog *backlog, uint64_t id)
{
    let_go(wsg_rocm_backlog_kernel(backlog, id));
    wsg_map_remove(&backlog->kernels, id);
}

void wsg_rocm_backlog_add(struct wsg_rocm_backlog *backlog, const struct wsg_rocm_piece *piece)
{
    bool fits = backlog->running.count + backlog->done.count + backlog->taken.count < backlog->most;
    struct wsg_rocm_piece *kept = fits ? wsg_map_put(&backlog->running, piece->work.id) : NULL;
    if (!kept) {
        backlog->discarded++;
        return;
    }
    *kept = *piece;
    backlog->added++;
    if (piece->kernel)
        piece->kernel->holders++;
}

static bool move_to_done(uint64_t id, void *value, void *context)
{
    (void)id;
    struct wsg_rocm_backlog *backlog = context;
    struct wsg_rocm_pieces *done = &backlog->done;
    const struct wsg_rocm_piece *piece = value;
    backlog->ended++;
    if (WSG_RESERVE(done->items, done->capacity, done->count + 1) == 0) {
        done->items[done->count++] = *piece;
    } else {
        backlog->discarded++;
        let_go(piece->kernel);
    }
    return true;
}

bool wsg_rocm_backlog_end(struct wsg_rocm_backlog *backlog, uint64_t id, uint64_t start_ns, uint64_t end_ns)
{
    struct wsg_rocm_piece *piece = wsg_map_get(&backlog->running, id);
    if (!piece)
        return false;
    piece->start_ns = start_ns;
    piece->end_ns = end_ns;
    move_to_done(id, piece, backlog);
    wsg_map_remove(&backlog->running, id);
    return backlog->done.count == WSG_MIN(backlog->most / 4, MOST_BEFORE_READING);
}

void wsg_rocm_backlog_give_up(struct wsg_rocm_backlog *backlog)
{
    wsg_map_remove_if(&backlog->running, move_to_done, backlog);
}

void wsg_rocm_backlog_take(struct wsg_rocm_backlog *backlog)
{
    struct wsg_rocm_pieces empty = backlog->taken;
    backlog->taken = backlog->done;
    backlog->done = empty;
}

void wsg_rocm_backlog_release(struct wsg_rocm_backlog *backlog)
{
    for (size_t i = 0; i < backlog->taken.count; i++)
        let_go(backlog->taken.items[i].kernel);
    backlog->taken.count = 0;
}

static uint64_t device_of(const struct wsg_rocm_gpus *gpus, uint64_t agent)
{
    const struct wsg_rocm_device *device = wsg_rocm_gpus_find(gpus, agent);
    return device ? (uint64_t)device->ordinal + 1 : 0;
}

/* HSA counts a grid in threads, and its last block may be partial. */
static void decode_kernel(const struct wsg_rocm_piece *piece, struct wsg_record *record)
{
    const struct wsg_rocm_work *work = &piece->work;
    const struct wsg_rocm_kernel *kernel = piece->kernel;
    uint64_t *row = record->row;
    for (int axis = 0; axis < 3; axis++) {
        uint64_t block = work->block[axis];
        row[WSG_WORK_BLOCK_X + axis] = block;
        row[WSG_WORK_GRID_X + axis] = block ? (work->threads[axis] + block - 1) / block : 0;
    }
    record->name = kernel ? kernel->name : NULL;
    row[WSG_WORK_TYPE] = WSG_KERNEL;
    row[WSG_WORK_REGISTERS] = kernel ? kernel->registers : 0;
    row[WSG_WORK_STATIC_SHARED_BYTES] = kernel ? WSG_MIN(kernel->lds_bytes, work->lds_bytes) : work->lds_bytes;
    row[WSG_WORK_DYNAMIC_SHARED_BYTES] = work->lds_bytes - row[WSG_WORK_STATIC_SHARED_BYTES];
    row[WSG_WORK_LOCAL_BYTES] = work->scratch_bytes;
}

static void decode_copy(uint64_t source, uint64_t target, uint64_t *row)
{
    row[WSG_WORK_DEVICE] = source ? source : target;
    row[WSG_WORK_SOURCE_MEMORY] = source ? WSG_MEMORY_DEVICE : WSG_MEMORY_UNKNOWN;
    row[WSG_WORK_TARGET_MEMORY] = target ? WSG_MEMORY_DEVICE : WSG_MEMORY_UNKNOWN;
    if (!source) {
        row[WSG_WORK_TYPE] = target ? WSG_COPY_HTOD : WSG_COPY_HTOH;
    } else if (!target || target == source) {
        row[WSG_WORK_TYPE] = target ? WSG_COPY_DTOD : WSG_COPY_DTOH;
    } else {
        row[WSG_WORK_TYPE] = WSG_COPY_PTOP;
        row[WSG_WORK_SOURCE_DEVICE] = source;
        row[WSG_WORK_TARGET_DEVICE] = target;
    }
}

void wsg_rocm_piece_decode(const struct wsg_rocm_piece *piece, const struct wsg_rocm_gpus *gpus,
                           struct wsg_record *record)
{
    memset(record, 0, sizeof *record);
    record->kind = WSG_KIND_WORK;
    record->correlation = piece->correlation;
    uint64_t *row = record->row;
    row[WSG_START] = piece->start_ns;
    row[WSG_END] = piece->end_ns;
    row[WSG_WORK_DEVICE] = device_of(gpus, piece->work.agent);
    row[WSG_WORK_STREAM] = piece->stream;
    row[WSG_WORK_GRAPH] = piece->node >> 32;
    row[WSG_WORK_NODE] = piece->node;
    row[WSG_WORK_BYTES] = piece->work.bytes;
    if (piece->work.is_copy)
        decode_copy(device_of(gpus, piece->work.source_agent), row[WSG_WORK_DEVICE], row);
    else
        decode_kernel(piece, record);
    row[WSG_WORK_CONTEXT] = row[WSG_WORK_DEVICE]; /* HIP has one a device */
}
