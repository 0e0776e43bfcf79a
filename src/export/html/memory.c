/*
 * The section `memory`: the part "memory" has each pool's level over time, and a served page may ask for a stretch of
 * one pool. Who held the memory is in the report's tables. web/memory/ reads it.
 */
#include "analysis/memory.h"

#include <errno.h>
#include <stdlib.h>

#include "analysis/finding.h"
#include "export/html/html.h"
#include "export/html/json_text.h"

enum { PAGE_BINS = 32768, MOST_BINS = 8192, FEWEST_BINS = 64 };

/* The levels that stand for a stretch of time, so that no peak or trough is smoothed away. */
enum { LOWEST, HIGHEST, MOST_RESERVED, LAST, KEPT_LEVELS };

struct bin {
    struct wsg_level_of_pool levels[KEPT_LEVELS];
};

/* Bins are 2^shift ns wide, which doubles whenever there are too many. Those in which nothing changed take no room. */
struct curve {
    struct bin *bins;
    size_t count, capacity;
    unsigned shift;
    uint64_t changes;
};

struct tracing {
    const struct wsg_keyed *pools;
    const struct wsg_memory_pool *only; /* NULL for all */
    struct curve *curves;               /* by pool */
    size_t most_bins;
};

static void add_bin(struct curve *curve, struct bin bin)
{
    struct wsg_level_of_pool *kept = curve->count ? curve->bins[curve->count - 1].levels : NULL;
    if (!kept || kept[LAST].at_ns >> curve->shift != bin.levels[LAST].at_ns >> curve->shift) {
        curve->bins[curve->count++] = bin;
        return;
    }
    if (bin.levels[LOWEST].used_bytes < kept[LOWEST].used_bytes)
        kept[LOWEST] = bin.levels[LOWEST];
    if (bin.levels[HIGHEST].used_bytes > kept[HIGHEST].used_bytes)
        kept[HIGHEST] = bin.levels[HIGHEST];
    if (bin.levels[MOST_RESERVED].reserved_bytes > kept[MOST_RESERVED].reserved_bytes)
        kept[MOST_RESERVED] = bin.levels[MOST_RESERVED];
    kept[LAST] = bin.levels[LAST];
}

static int add_level(void *context, const struct wsg_pool_key *key, const struct wsg_level_of_pool *level)
{
    const struct tracing *tracing = context;
    const struct wsg_memory_pool *pool = wsg_keyed_get(tracing->pools, key);
    if (!pool || (tracing->only && pool != tracing->only))
        return 0;
    struct curve *curve = &tracing->curves[wsg_keyed_index(tracing->pools, pool)];
    if (WSG_RESERVE(curve->bins, curve->capacity, curve->count + 1) < 0)
        return -ENOMEM;
    curve->changes++;
    add_bin(curve, (struct bin){{*level, *level, *level, *level}});
    while (curve->count > tracing->most_bins && curve->shift < 63) {
        const size_t count = curve->count;
        curve->shift++;
        curve->count = 0;
        for (size_t i = 0; i < count; i++)
            add_bin(curve, curve->bins[i]);
    }
    return 0;
}

static int by_time(const void *left, const void *right)
{
    const struct wsg_level_of_pool *a = left, *b = right;
    return wsg_order_of(a->at_ns, b->at_ns);
}

/* Three numbers a level: the time since the one before, and the bytes used and reserved. */
static void write_curve(FILE *out, struct curve *curve, uint64_t origin_ns)
{
    fprintf(out, "{\"changes\":%" PRIu64 ",\"bin_ns\":%" PRIu64 ",\"levels\":[", curve->changes,
            curve->shift ? UINT64_C(1) << curve->shift : 0);
    uint64_t last_ns = origin_ns;
    for (size_t i = 0, written = 0; i < curve->count; i++) {
        struct wsg_level_of_pool *levels = curve->bins[i].levels;
        qsort(levels, KEPT_LEVELS, sizeof *levels, by_time);
        for (const struct wsg_level_of_pool *level = levels; level < levels + KEPT_LEVELS; level++) {
            if (written && level->at_ns <= last_ns)
                continue;
            fprintf(out, "%s%" PRIu64 ",%" PRIu64 ",%" PRIu64, written++ ? "," : "", level->at_ns - last_ns,
                    level->used_bytes, level->reserved_bytes);
            last_ns = level->at_ns;
        }
    }
    fputs("]}", out);
}

/* Free the tracing even after a failure. */
static int trace(struct tracing *tracing, struct wsg_recording *recording, const struct wsg_filter *filter,
                 struct wsg_error *error)
{
    tracing->curves = calloc(tracing->pools->count, sizeof *tracing->curves);
    return tracing->curves ? wsg_memory_over_time(recording, filter, add_level, tracing, error) : -ENOMEM;
}

static void free_tracing(struct tracing *tracing)
{
    for (size_t i = 0; tracing->curves && i < tracing->pools->count; i++)
        free(tracing->curves[i].bins);
    free(tracing->curves);
}

/* The first four are the columns that name it in the tables. */
static void write_pool(FILE *out, const struct wsg_study *study, const struct wsg_memory_pool *pool, bool failed)
{
    const struct wsg_recording *recording = study->recording;
    struct wsg_cell cells[WSG_POOL_COLUMN_COUNT];
    wsg_pool_fill(recording, &pool->key, cells);
    struct wsg_prose refusal = {""};
    if (pool->refusal.level.at_ns)
        wsg_say_refusal(&refusal, study, pool);
    wsg_put_string(out, "{\"pool\":", cells[0].text);
    wsg_put_integer(out, ",\"device\":", cells[1]);
    wsg_put_integer(out, ",\"rank\":", cells[2]);
    wsg_put_integer(out, ",\"pid\":", cells[3]);
    wsg_put_string(out, ",\"phrase\":", wsg_pool_phrase(&pool->key).text);
    wsg_put_text(out, ",\"process\":", wsg_names_process(study->names, pool->key.stream));
    wsg_put_string(out, ",\"refusal\":", refusal.text);
    fprintf(out, ",\"failed\":%s,\"capacity_bytes\":%" PRIu64, failed ? "true" : "false",
            recording->devices[pool->key.device].memory_bytes);
}

static int write_memory(void *state, struct wsg_html *page, struct wsg_error *error)
{
    struct wsg_memory_account *account = state;
    const struct wsg_study *study = &page->study;
    int result = wsg_has_allocations(study->recording) ? wsg_memory_find_pools(account, study, false, error) : 0;
    const size_t count = account->pools.count;
    if (result < 0 || !count)
        return result;
    struct tracing tracing = {&account->pools,
                              .most_bins = WSG_MIN(WSG_MAX(PAGE_BINS / count, FEWEST_BINS), MOST_BINS)};
    result = trace(&tracing, study->recording, study->filter, error);
    FILE *out = result == 0 ? wsg_html_part(page, "memory") : NULL;
    if (out) {
        const struct wsg_memory_pool *failed = wsg_memory_failed_pool(account), *pools = account->pools.items;
        for (size_t i = 0; i < count; i++) {
            putc(i ? ',' : '[', out);
            write_pool(out, study, &pools[i], &pools[i] == failed);
            fputs(",\"curve\":", out);
            write_curve(out, &tracing.curves[i], study->recording->origin_ns);
            putc('}', out);
        }
        putc(']', out);
        fclose(out);
    } else if (result == 0) {
        result = -ENOMEM;
    }
    free_tracing(&tracing);
    return result;
}

/* The curve of the pool at that place in the part, between two times. */
static int answer(void *state, struct wsg_html *page, const struct wsg_html_request *request, FILE *out,
                  struct wsg_error *error)
{
    const struct wsg_memory_account *account = state;
    struct wsg_recording *recording = page->study.recording;
    if (!account->pools.count)
        return wsg_error_set(error, EINVAL, "the recording has no allocations; 'warpsight record --memory' takes them");
    const uint64_t length_ns = recording->last_ns - recording->origin_ns;
    uint64_t pool, from_ns, to_ns;
    if (wsg_html_number(request, "pool", account->pools.count - 1, &pool, error) < 0 ||
        wsg_html_number(request, "to", length_ns, &to_ns, error) < 0 ||
        wsg_html_number(request, "from", to_ns, &from_ns, error) < 0)
        return -EINVAL;
    struct wsg_filter filter = *page->study.filter;
    filter.from_ns = WSG_MAX(filter.from_ns, recording->origin_ns + from_ns);
    filter.to_ns = WSG_MIN(filter.to_ns, wsg_add_saturating(recording->origin_ns + to_ns, 1));
    struct tracing tracing = {&account->pools, wsg_keyed_at(&account->pools, pool), .most_bins = MOST_BINS};
    const int result = trace(&tracing, recording, &filter, error);
    if (result == 0)
        write_curve(out, &tracing.curves[pool], recording->origin_ns);
    free_tracing(&tracing);
    return result;
}

static void release(void *state)
{
    wsg_memory_account_free(state);
}

const struct wsg_section wsg_memory_section = {.name = "memory",
                                               .state_bytes = sizeof(struct wsg_memory_account),
                                               .write = write_memory,
                                               .answer = answer,
                                               .release = release};
