#include "analysis/counters.h"

#include <stdio.h>

#include "base/hash.h"
#include "base/units.h"

uint64_t wsg_counter_key(size_t stream, uint64_t name, uint64_t unit, uint64_t device, uint64_t subject)
{
    const uint64_t parts[] = {stream, name, unit, device, subject};
    return wsg_hash_bytes(parts, sizeof parts);
}

struct wsg_sentence wsg_breaks_describe(enum wsg_kind kind, uint64_t breaks, uint64_t break_ns)
{
    struct wsg_sentence sentence;
    snprintf(sentence.text, sizeof sentence.text, "%s break%s in %ssampling, %s in all", wsg_label_count(breaks).text,
             breaks == 1 ? "" : "s", kind == WSG_KIND_STALL ? "PC " : "", wsg_label_duration(break_ns).text);
    return sentence;
}
