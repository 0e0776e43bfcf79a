/* Which counter samples a filter keeps, and the breaks between them. */
#ifndef WSG_ANALYSIS_COUNTERS_H
#define WSG_ANALYSIS_COUNTERS_H

#include "analysis/filter.h"
#include "analysis/losses.h"
#include "analysis/table.h"

/*
 * A counter belongs to no process, region or kernel, so only times and devices select among samples. A device filter
 * leaves out the host's. The result borrows from `filter`.
 */
static inline struct wsg_filter wsg_filter_for_counters(const struct wsg_filter *filter)
{
    struct wsg_filter own = *filter;
    own.streams = own.regions = own.names = NULL;
    return own;
}

/* Tells one counter of one stream from the others. The arguments are a sample's columns. */
uint64_t wsg_counter_key(size_t stream, uint64_t name, uint64_t unit, uint64_t device, uint64_t subject);

/* What a counter is about, in the order in which they are shown. */
enum wsg_topic { WSG_TOPIC_MACHINE, WSG_TOPIC_PROGRAM, WSG_TOPIC_NIC, WSG_TOPIC_PROCESS, WSG_TOPIC_CORE };

enum wsg_topic wsg_topic_of(const char *name, const char *subject);

/* What the process that is a counter's subject was called; NULL if that is unknown, or it is no process. */
const char *wsg_subject_program(const struct wsg_recording *recording, size_t stream, const char *name,
                                const char *subject);

/* Of a row of the table `counters`. */
bool wsg_counter_is_telemetry(const struct wsg_table *counters, size_t row);
#define WSG_SOURCE_TELEMETRY "telemetry"

static inline bool wsg_loss_is_break(uint64_t kind, uint64_t count)
{
    return kind == WSG_KIND_SAMPLE && count == 0;
}

static inline bool wsg_loss_is_pc_break(uint64_t kind, uint64_t count)
{
    return kind == WSG_KIND_STALL && count == 0;
}

/* "3 breaks in sampling, 12.0 ms in all", or "in PC sampling" if `kind` is WSG_KIND_STALL. */
struct wsg_sentence wsg_breaks_describe(enum wsg_kind kind, uint64_t breaks, uint64_t break_ns);

#endif
