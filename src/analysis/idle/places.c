/* Sums gaps by cause, and by cause and place. */
#include <stdlib.h>
#include <string.h>

#include "analysis/idle/model.h"

enum { MOST_PLACES = 1 << 16, SLOTS_A_PLACE = 8 };

/* What a program also does while it starts. */
#define DOUBTFUL (1U << WSG_IDLE_HOST_STALL | 1U << WSG_IDLE_ALLOCATION | 1U << WSG_IDLE_LAUNCH_BOUND)

const char *wsg_cause_name(enum wsg_cause cause)
{
#define SPELL_CAUSE(name, word) word,
    static const char *const words[] = {WSG_EACH_CAUSE(SPELL_CAUSE)};
    return words[cause];
}

/* There must be room for one more. */
static void put(struct wsg_places *places, const struct wsg_place_key *key, const struct wsg_gap_sum *sum)
{
    uint32_t *slot = wsg_place_slot(places, *key);
    if (*slot) {
        wsg_gap_sum_add(&places->items[*slot - 1].sum, *sum);
    } else {
        places->items[places->count++] = (struct wsg_gap_place){*key, *sum};
        *slot = (uint32_t)places->count;
    }
}

static int longer_first(const void *left, const void *right)
{
    const struct wsg_gap_place *a = left, *b = right;
    return a->sum.total_ns != b->sum.total_ns ? wsg_order_of(b->sum.total_ns, a->sum.total_ns)
                                              : wsg_order_of(a->sum.longest_at_ns, b->sum.longest_at_ns);
}

/* Grows, or at the limit folds all but the costliest into one row for each GPU and cause. */
static int make_room(struct wsg_places *places, size_t lanes)
{
    const size_t count = places->count;
    const bool folding = count >= MOST_PLACES && count >= 2 * lanes * WSG_CAUSE_COUNT;
    const size_t kept = folding ? count / 4 : count, room = folding ? count : WSG_MAX(2 * count, (size_t)256);
    uint32_t *slots = calloc(SLOTS_A_PLACE * room, sizeof *slots);
    if (!slots || WSG_RESERVE(places->items, places->capacity, room) < 0) {
        free(slots);
        return -ENOMEM;
    }
    if (folding)
        qsort(places->items, count, sizeof *places->items, longer_first);
    free(places->slots);
    *places = (struct wsg_places){places->items, 0, places->capacity, slots, SLOTS_A_PLACE * room};
    for (size_t i = 0; i < count; i++) {
        struct wsg_gap_place place = places->items[i];
        if (i >= kept)
            place.key = (struct wsg_place_key){
                .before = WSG_NO_WORK, .after = WSG_NO_WORK, .lane = place.key.lane, .cause = place.key.cause};
        put(places, &place.key, &place.sum);
    }
    return 0;
}

static int add_gap(struct wsg_sweep_result *result, const struct wsg_gap *gap)
{
    for (unsigned causes = gap->causes; causes; causes &= causes - 1) {
        const unsigned cause = (unsigned)__builtin_ctz(causes);
        const struct wsg_gap_part *part = &gap->parts[cause];
        const struct wsg_gap_sum sum = {1, part->ns, part->after_call_ns, part->ns, gap->start_ns};
        wsg_gap_sum_add(&result->causes[gap->place.lane][cause], sum);
        if (!(result->found & WSG_WANT_PLACES))
            continue;
        if (SLOTS_A_PLACE * result->places.count == result->places.slot_count &&
            make_room(&result->places, result->blind.lane_count) < 0)
            return -ENOMEM;
        struct wsg_place_key key = gap->place;
        key.cause = cause;
        key.call = part->call;
        key.call_region = part->call_region;
        put(&result->places, &key, &sum);
    }
    return 0;
}

static void call_it_startup(struct wsg_gap *gap)
{
    struct wsg_gap_part *startup = &gap->parts[WSG_IDLE_STARTUP];
    if (!(gap->causes & 1U << WSG_IDLE_STARTUP))
        *startup = (struct wsg_gap_part){0};
    for (unsigned causes = gap->causes & DOUBTFUL; causes; causes &= causes - 1) {
        const struct wsg_gap_part *part = &gap->parts[__builtin_ctz(causes)];
        const uint64_t ns = startup->ns + part->ns;
        *startup = part->longest_ns > startup->longest_ns ? *part : *startup;
        startup->ns = ns;
        startup->after_call_ns = 0;
    }
    gap->causes = (gap->causes & ~DOUBTFUL) | 1U << WSG_IDLE_STARTUP;
}

int wsg_gaps_settle(struct wsg_sweep_result *result, struct wsg_host *host, uint64_t kernels, bool startup)
{
    size_t settled = 0;
    int status = 0;
    for (; settled < host->doubtful_count && host->doubtful[settled].kernels < kernels && status == 0; settled++) {
        if (startup)
            call_it_startup(&host->doubtful[settled]);
        status = add_gap(result, &host->doubtful[settled]);
    }
    host->doubtful_count -= settled;
    if (settled)
        memmove(host->doubtful, host->doubtful + settled, host->doubtful_count * sizeof *host->doubtful);
    return status;
}

static uint64_t doubtful_ns(const struct wsg_gap *gap)
{
    uint64_t ns = 0;
    for (unsigned causes = gap->causes & DOUBTFUL; causes; causes &= causes - 1)
        ns += gap->parts[__builtin_ctz(causes)].ns;
    return ns;
}

int wsg_gap_count(struct wsg_sweep_result *result, struct wsg_host *host, const struct wsg_gap *gap)
{
    if (!host->fresh || doubtful_ns(gap) < WSG_STARTUP_GAP_NS)
        return add_gap(result, gap);
    struct wsg_gap *gaps = host->doubtful;
    gaps[host->doubtful_count++] = *gap;
    if (host->doubtful_count < WSG_DOUBTFUL_GAPS)
        return 0;
    /* Copies may go on for ever without a kernel. The shortest gap then stays what it seems. */
    size_t least = 0;
    for (size_t i = 1; i < host->doubtful_count; i++)
        least = doubtful_ns(&gaps[i]) < doubtful_ns(&gaps[least]) ? i : least;
    const int status = add_gap(result, &gaps[least]);
    memmove(gaps + least, gaps + least + 1, (--host->doubtful_count - least) * sizeof *gaps);
    return status;
}

void wsg_gap_sum_fill(const struct wsg_gap_sum *sum, const struct wsg_study *study, size_t lane, enum wsg_cause cause,
                      struct wsg_cell *cells)
{
    const struct wsg_shares *shares = &study->idleness->result->shares[lane];
    const bool blocking =
        cause == WSG_IDLE_SYNCHRONIZE || cause == WSG_IDLE_BLOCKING_COPY || cause == WSG_IDLE_ALLOCATION;
    const struct wsg_cell filled[WSG_GAP_COLUMN_COUNT] = {
        wsg_lane_cell(study->recording, lane),
        wsg_cell_word(wsg_cause_name(cause)),
        wsg_cell_integer(sum->total_ns),
        wsg_cell_percent(sum->total_ns, shares->idle_ns),
        wsg_cell_percent(sum->total_ns, shares->observed_ns),
        wsg_cell_integer(sum->gaps),
        wsg_cell_mean(sum->total_ns, sum->gaps),
        wsg_cell_integer(sum->longest_ns),
        wsg_cell_integer(sum->longest_at_ns - study->recording->origin_ns),
        wsg_cell_integer_if(blocking, sum->after_call_ns),
    };
    memcpy(cells, filled, sizeof filled);
}
