#include "agent/allocations.h"

#include "base/array.h"

enum space { ADDRESSES, HANDLES, TENSORS };

struct block {
    struct wsg_allocation_site site;
    uint64_t bytes;
    uint32_t device, context;
    uint32_t holders; /* a handle's memory stays until its last release and its last unmapping */
    enum wsg_pool pool;
};

struct mapping {
    uint64_t handle, bytes;
};

/* One change on its way through this file. */
struct event {
    struct wsg_allocations *allocations;
    const struct wsg_memory_change *change;
    struct wsg_allocation_site site;
};

void wsg_allocations_init(struct wsg_allocations *allocations, struct wsg_dictionary *dictionary)
{
    const struct wsg_map none = WSG_MAP_OF(struct block);
    *allocations = (struct wsg_allocations){dictionary, {none, none, none}, .mappings = WSG_MAP_OF(struct mapping)};
}

static void add_row(const struct wsg_allocations *allocations, enum wsg_allocation_action action, uint64_t time_ns,
                    uint64_t address, const struct block *block, const struct wsg_memory_change *totals)
{
    const uint64_t row[WSG_ALLOCATION_COLUMNS] = {
        [WSG_START] = time_ns,
        [WSG_END] = time_ns,
        [WSG_FLAGS] = block->site.flags,
        [WSG_ALLOCATION_ACTION] = action,
        [WSG_ALLOCATION_POOL] = block->pool,
        [WSG_ALLOCATION_DEVICE] = block->device,
        [WSG_ALLOCATION_BYTES] = block->bytes,
        [WSG_ALLOCATION_REGION] = block->site.region,
        [WSG_ALLOCATION_STACK] = block->site.stack,
        [WSG_ALLOCATION_ADDRESS] = address,
        [WSG_ALLOCATION_BORN] = action == WSG_FREED || action == WSG_HELD ? block->site.time_ns : 0,
        [WSG_ALLOCATION_USED_BYTES] = totals ? totals->used_bytes : 0,
        [WSG_ALLOCATION_RESERVED_BYTES] = totals ? totals->reserved_bytes : 0};
    wsg_outbox_add(allocations->dictionary->outbox, WSG_KIND_ALLOCATION, row);
}

static struct block block_of(const struct event *event)
{
    const struct wsg_memory_change *change = event->change;
    return (struct block){event->site, change->bytes, change->device, change->context, 1, change->pool};
}

static void report(const struct event *event, enum wsg_allocation_action action, uint64_t address,
                   const struct block *block)
{
    add_row(event->allocations, action, event->site.time_ns, address, block, event->change);
}

/* A block that still has the address was freed: by a call that has yet to return, or whose entry was lost. */
static void allocate(const struct event *event, enum space space)
{
    const uint64_t address = event->change->address;
    struct block *block = wsg_map_put(&event->allocations->blocks[space], address);
    if (!block) {
        event->allocations->lost++;
        return;
    }
    if (block->holders) {
        add_row(event->allocations, WSG_FREED, event->site.time_ns - 1, address, block, NULL);
        event->allocations->overtaken_frees += space == ADDRESSES;
    }
    *block = block_of(event);
    report(event, WSG_ALLOCATED, address, block);
}

/* Such a block has taken the address of the one that the call frees. */
static bool is_younger(const struct block *block, const struct wsg_memory_change *change)
{
    return change->entered_ns && block->site.time_ns > change->entered_ns;
}

/* Whether this free has its row already. The block that overtook it may be gone too by now. */
static bool was_overtaken(struct wsg_allocations *allocations, const struct wsg_memory_change *change)
{
    if (!allocations->overtaken_frees)
        return false;
    const struct block *block = wsg_map_get(&allocations->blocks[ADDRESSES], change->address);
    const bool overtaken = !block || is_younger(block, change);
    allocations->overtaken_frees -= overtaken;
    return overtaken;
}

/* False if the block is unknown. */
static bool let_go(const struct event *event, enum space space, uint64_t address)
{
    struct wsg_map *blocks = &event->allocations->blocks[space];
    struct block *block = wsg_map_get(blocks, address);
    if (!block || is_younger(block, event->change) || --block->holders)
        return block != NULL;
    report(event, WSG_FREED, address, block);
    wsg_map_remove(blocks, address);
    return true;
}

/* False for memory of another process, or from before. */
static bool hold(struct wsg_allocations *allocations, uint64_t handle)
{
    struct block *block = wsg_map_get(&allocations->blocks[HANDLES], handle);
    if (block)
        block->holders++;
    return block != NULL;
}

static void map(struct wsg_allocations *allocations, const struct wsg_memory_change *change)
{
    struct mapping *mapping = wsg_map_put(&allocations->mappings, change->address);
    if (mapping)
        *mapping = (struct mapping){hold(allocations, change->handle) ? change->handle : 0, change->bytes};
}

/* One call may undo several mappings that adjoin. */
static void unmap(const struct event *event)
{
    struct wsg_map *mappings = &event->allocations->mappings;
    const struct mapping *found;
    for (uint64_t done = 0;
         done < event->change->bytes && (found = wsg_map_get(mappings, event->change->address + done));) {
        const struct mapping mapping = *found;
        wsg_map_remove(mappings, event->change->address + done);
        let_go(event, HANDLES, mapping.handle);
        done += mapping.bytes;
    }
}

/* Pools and handles belong to the device, and outlive a context. */
static bool ends_with_context(uint64_t address, void *value, void *context)
{
    const struct event *event = context;
    const struct block *block = value;
    const bool ends = block->context == event->change->context && block->pool != WSG_POOL_ORDERED;
    if (ends)
        report(event, WSG_FREED, address, block);
    return ends;
}

void wsg_allocations_follow(struct wsg_allocations *allocations, const struct wsg_memory_change *change,
                            struct wsg_allocation_site site)
{
    /* Readers go by time alone, so no two changes may share a nanosecond. */
    site.time_ns = allocations->latest_ns = WSG_MAX(site.time_ns, allocations->latest_ns + 2);
    struct event event = {allocations, change, site};
    const enum space space = change->pool == WSG_POOL_TENSORS ? TENSORS : ADDRESSES;
    const struct block block = block_of(&event);
    switch (change->step) {
    case WSG_MEMORY_ALLOCATE:
    case WSG_MEMORY_CREATE:
        allocate(&event, change->step == WSG_MEMORY_CREATE ? HANDLES : space);
        break;
    case WSG_MEMORY_REFUSE:
        report(&event, WSG_REFUSED, 0, &block);
        break;
    case WSG_MEMORY_FREE:
        if (!(space == ADDRESSES && was_overtaken(allocations, change)) && !let_go(&event, space, change->address))
            report(&event, WSG_FREED_UNKNOWN, change->address, &block);
        break;
    case WSG_MEMORY_RETAIN:
        hold(allocations, change->address);
        break;
    case WSG_MEMORY_RELEASE:
        let_go(&event, HANDLES, change->address);
        break;
    case WSG_MEMORY_MAP:
        map(allocations, change);
        break;
    case WSG_MEMORY_UNMAP:
        unmap(&event);
        break;
    case WSG_MEMORY_END_CONTEXT:
        wsg_map_remove_if(&allocations->blocks[ADDRESSES], ends_with_context, &event);
        break;
    }
}

void wsg_allocations_restate(const struct wsg_allocations *allocations, uint64_t now_ns)
{
    for (size_t space = 0; space < WSG_COUNT_OF(allocations->blocks); space++) {
        uint64_t address;
        const struct block *block;
        for (size_t cursor = 0; (block = wsg_map_next(&allocations->blocks[space], &cursor, &address));)
            add_row(allocations, WSG_HELD, WSG_MAX(now_ns, allocations->latest_ns), address, block, NULL);
    }
    wsg_outbox_flush(allocations->dictionary->outbox);
}

void wsg_allocations_keep_names(const struct wsg_allocations *allocations)
{
    for (size_t space = 0; space < WSG_COUNT_OF(allocations->blocks); space++) {
        const struct block *block;
        for (size_t cursor = 0; (block = wsg_map_next(&allocations->blocks[space], &cursor, NULL));) {
            wsg_dictionary_keep_path(allocations->dictionary, block->site.region);
            wsg_dictionary_keep_frame(allocations->dictionary, block->site.stack);
        }
    }
}

void wsg_allocations_clear(struct wsg_allocations *allocations)
{
    for (size_t space = 0; space < WSG_COUNT_OF(allocations->blocks); space++)
        wsg_map_free(&allocations->blocks[space]);
    wsg_map_free(&allocations->mappings);
    allocations->overtaken_frees = 0;
}
