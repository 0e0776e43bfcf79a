#include "analysis/launchers.h"

#include <errno.h>
#include <stdlib.h>

#include "analysis/estimator.h"

/* Beyond the first, work loses its region and shapes; beyond twice as many, its kernel's name too. */
enum { MOST_LAUNCHERS = 1 << 19 };

/* The eager launches of one kernel in one process. */
struct stratum {
    struct stratum_key {
        uint32_t stream, type, name;
    } key;
    struct wsg_launched sampled, others;
};

uint64_t wsg_stack_interval(const struct wsg_recording *recording, size_t stream)
{
    const char *fact = wsg_recording_fact(recording, stream, WSG_FACT_STACKS);
    return fact ? strtoull(fact, NULL, 10) : 0;
}

void wsg_launched_add(struct wsg_launched *sum, const struct wsg_launched *part)
{
    sum->ns += part->ns;
    sum->kernels += part->kernels;
    sum->pieces += part->pieces;
    sum->followers += part->followers;
    sum->seen += part->seen;
    sum->estimated |= part->estimated;
}

struct wsg_cell wsg_launched_cell(const struct wsg_launched *sum, double figure)
{
    struct wsg_cell cell = wsg_cell_integer(wsg_rounded(figure));
    cell.estimated = sum->estimated;
    return cell;
}

struct gathering {
    struct wsg_keyed *launchers;
    uint64_t keyed_columns;
};

/* A filter may read columns that are not to tell launchers apart. */
static uint32_t key_part(const struct gathering *gathering, const struct wsg_batch *batch, int column, size_t row)
{
    return gathering->keyed_columns & WSG_COLUMN_BIT(column) ? (uint32_t)batch->column[column][row] : 0;
}

static int add_work(void *context, size_t stream, const struct wsg_batch *batch)
{
    const struct gathering *gathering = context;
    struct wsg_keyed *launchers = gathering->launchers;
    const uint64_t *const *column = batch->column;
    for (size_t row = 0; row < batch->rows; row++) {
        struct wsg_launcher_key key = {(uint32_t)stream,
                                       (uint32_t)WSG_MIN(column[WSG_WORK_TYPE][row], WSG_COPY_OTHER),
                                       (uint32_t)column[WSG_WORK_NAME][row],
                                       column[WSG_WORK_GRAPH][row] != 0,
                                       key_part(gathering, batch, WSG_WORK_REGION, row),
                                       key_part(gathering, batch, WSG_WORK_STACK, row),
                                       key_part(gathering, batch, WSG_WORK_FORWARD_STACK, row),
                                       key_part(gathering, batch, WSG_WORK_OPERATOR, row),
                                       key_part(gathering, batch, WSG_WORK_SHAPES, row)};
        if (launchers->count >= MOST_LAUNCHERS && !wsg_keyed_get(launchers, &key)) {
            key.region = key.shapes = 0;
            key.name = launchers->count >= 2 * (size_t)MOST_LAUNCHERS ? 0 : key.name;
        }
        struct wsg_launcher *launcher = wsg_keyed_put(launchers, &key);
        if (!launcher)
            return -ENOMEM;
        const double weight = wsg_work_weight(batch, row);
        const uint64_t ns = column[WSG_FLAGS][row] & WSG_UNTIMED ? 0 : column[WSG_END][row] - column[WSG_START][row];
        wsg_launched_add(&launcher->sum,
                         &(struct wsg_launched){.ns = weight * (double)ns,
                                                .kernels = key.type == WSG_KERNEL ? weight : 0,
                                                .pieces = weight,
                                                .followers = column[WSG_FLAGS][row] & WSG_FOLLOWS ? weight : 0,
                                                .seen = 1,
                                                .estimated = weight != 1});
    }
    return 0;
}

/* A graph's nodes and backward work have their stacks whatever the interval. */
static bool is_sampled(const struct wsg_recording *recording, const struct wsg_launcher_key *key)
{
    return !key->in_graph && !key->forward_stack && wsg_stack_interval(recording, key->stream) > 1;
}

static void scale(struct wsg_launched *sum, const struct stratum *stratum)
{
    const struct wsg_launched *sampled = &stratum->sampled, *others = &stratum->others;
    const double share = sum->pieces / sampled->pieces;
    sum->ns += others->ns * (sampled->ns > 0 ? sum->ns / sampled->ns : share);
    sum->kernels += others->kernels * share;
    sum->pieces += others->pieces * share;
    sum->estimated = true;
}

static int share_unsampled(struct wsg_keyed *launchers, const struct wsg_recording *recording)
{
    struct wsg_keyed strata = WSG_KEYED_OF(struct stratum);
    struct wsg_launcher *items = launchers->items;
    for (size_t i = 0; i < launchers->count; i++) {
        const struct wsg_launcher_key *key = &items[i].key;
        if (!is_sampled(recording, key))
            continue;
        struct stratum *stratum = wsg_keyed_put(&strata, &(struct stratum_key){key->stream, key->type, key->name});
        if (!stratum) {
            wsg_keyed_free(&strata);
            return -ENOMEM;
        }
        wsg_launched_add(key->stack ? &stratum->sampled : &stratum->others, &items[i].sum);
    }
    size_t kept = 0;
    for (size_t i = 0; i < launchers->count; i++) {
        const struct wsg_launcher_key *key = &items[i].key;
        const struct stratum *stratum =
            is_sampled(recording, key)
                ? wsg_keyed_get(&strata, &(struct stratum_key){key->stream, key->type, key->name})
                : NULL;
        const bool shared = stratum && stratum->sampled.seen && stratum->others.seen;
        if (shared && key->stack)
            scale(&items[i].sum, stratum);
        if (!shared || key->stack)
            items[kept++] = items[i];
    }
    launchers->count = kept;
    wsg_keyed_free(&strata);
    return 0;
}

int wsg_launchers_gather(struct wsg_keyed *launchers, struct wsg_recording *recording, const struct wsg_filter *filter,
                         unsigned by, struct wsg_error *error)
{
    *launchers = WSG_KEYED_OF(struct wsg_launcher);
    struct gathering gathering = {
        launchers,
        (by & WSG_BY_STACK ? WSG_COLUMN_BIT(WSG_WORK_STACK) | WSG_COLUMN_BIT(WSG_WORK_FORWARD_STACK) : 0) |
            (by & WSG_BY_OPERATOR ? WSG_COLUMN_BIT(WSG_WORK_OPERATOR) | WSG_COLUMN_BIT(WSG_WORK_SHAPES) : 0) |
            (by & WSG_BY_LAUNCH_REGION ? WSG_COLUMN_BIT(WSG_WORK_REGION) : 0)};
    const struct wsg_scan scan = {WSG_KIND_WORK,
                                  gathering.keyed_columns | WSG_COLUMN_BIT(WSG_WORK_TYPE) |
                                      WSG_COLUMN_BIT(WSG_WORK_NAME) | WSG_COLUMN_BIT(WSG_WORK_GRAPH) |
                                      wsg_pick_reads(recording),
                                  .visit = add_work, .context = &gathering};
    const int result = wsg_filter_scan(filter, recording, &scan, error);
    wsg_map_free(&launchers->places);
    return result == 0 && (by & WSG_BY_STACK) ? share_unsampled(launchers, recording) : result;
}

bool wsg_has_stacks(const struct wsg_recording *recording)
{
    for (size_t i = 0; i < recording->stream_count; i++)
        if (wsg_stack_interval(recording, i))
            return true;
    return false;
}
