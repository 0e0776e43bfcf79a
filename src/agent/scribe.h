/* Writes what the program's threads do into the journal. All of this runs on those threads, and is kept short. */
#ifndef WSG_AGENT_SCRIBE_H
#define WSG_AGENT_SCRIBE_H

#include <stdatomic.h>
#include <warpsight/region.h>

#include "nvidia/nvtx.h"
#include "nvidia/tracer.h"

/* The values of wsg_region_state. */
enum wsg_scribe_state {
    WSG_SCRIBE_OFF,
    WSG_SCRIBE_ON,  /* ranges and graph nodes are written */
    WSG_SCRIBE_DUE, /* off, but a recording is asked for, and the first region starts it if CUDA has not */
};

void wsg_scribe_set_state(enum wsg_scribe_state state);

static inline bool wsg_scribe_is_on(void)
{
    return __atomic_load_n(&wsg_region_state, __ATOMIC_RELAXED) == WSG_SCRIBE_ON;
}

/* Calls are written while any enum wsg_trace_kind is traced. Set a kind after CUPTI has it on, and clear it before. */
void wsg_scribe_set_kinds(unsigned kinds);
bool wsg_scribe_writes_calls(void);

void wsg_scribe_enter(unsigned call, uint32_t correlation, uint32_t draw);
void wsg_scribe_wait(const struct wsg_traced_wait *wait);
void wsg_scribe_leave(uint32_t correlation, bool failed);
void wsg_scribe_node(enum wsg_node_change change, uint64_t node, uint64_t source);

/* While this is set, the tracer calls the next two, for the watch for hangs. */
extern atomic_bool wsg_scribe_watching;
void wsg_scribe_watch_call(unsigned call, const struct wsg_watched_call *watched);
void wsg_scribe_watch_end(bool failed);

/* Has a kernel's name written again with its next launch; or with 0, every name. */
void wsg_scribe_forget_name(uint64_t hash);

/* Written even while nothing else is. False if it did not fit. */
bool wsg_scribe_name_node(uint64_t node, struct wsg_text name);

void wsg_scribe_mark(const struct wsg_annotation *annotation);
void wsg_scribe_push(const struct wsg_annotation *annotation);
void wsg_scribe_pop(const char *domain);
uint64_t wsg_scribe_start(const struct wsg_annotation *annotation);
void wsg_scribe_end(uint64_t id);
void wsg_scribe_name_thread(uint32_t named, struct wsg_text name);

#endif
