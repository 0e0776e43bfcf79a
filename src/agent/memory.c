#include "agent/memory.h"

#include <errno.h>

#include "agent/journal.h"
#include "agent/operators.h"
#include "agent/stacks.h"
#include "agent/torch_allocator.h"
#include "agent/worker.h"
#include "base/clock.h"

#define WRITE_OUT_PATIENCE_NS (250 * WSG_MILLISECOND_NS)

atomic_bool wsg_memory_is_followed;

void wsg_memory_find_allocators(void)
{
    wsg_torch_allocator_hook(wsg_memory_report);
}

void wsg_memory_report(const struct wsg_memory_change *change)
{
    if (!wsg_memory_is_followed)
        return;
    const int saved_errno = errno;
    const enum wsg_memory_step step = change->step;
    const bool asks = step == WSG_MEMORY_ALLOCATE || step == WSG_MEMORY_CREATE || step == WSG_MEMORY_REFUSE;
    /* PyTorch may be loaded at any time, and asks the driver before it reports its first tensor. */
    if (asks && change->pool != WSG_POOL_TENSORS)
        wsg_memory_find_allocators();
    if (asks) {
        wsg_stacks_take();
        wsg_operators_write(false);
    }
    const struct wsg_journal_slot slot = wsg_journal_begin(WSG_ENTRY_MEMORY, sizeof(struct wsg_memory_entry));
    if (slot.entry) {
        ((struct wsg_memory_entry *)slot.entry)->change = *change;
        wsg_journal_commit(slot);
    }
    if (step == WSG_MEMORY_REFUSE)
        wsg_worker_await(WRITE_OUT_PATIENCE_NS);
    errno = saved_errno;
}
