/* Loads an excerpt from the recording. */
#include "analysis/activity/excerpt.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A longer sample says nothing about kernels, and would overflow the margins. */
#define LONGEST_SAMPLE_NS UINT64_C(60000000000)

enum { FULL = -ECANCELED, DRAM_WRITE_BIT = 1 << WSG_MEASURES };

bool wsg_keys_init(struct wsg_keys *keys, const struct wsg_study *study, enum wsg_activity_key by)
{
    static const char *const names[WSG_SOURCE_COUNTERS] = {"gpu.sm_active", "gpu.sm_issue",  "gpu.tensor_active",
                                                           "gpu.dram_busy", "gpu.dram_read", "gpu.dram_write"};
    const struct wsg_recording *recording = study->recording;
    size_t listed =
        by == WSG_ACTIVITY_BY_REGION ? recording->region_count : recording->strings.count + 1 + WSG_WORK_TYPE_COUNT;
    *keys = (struct wsg_keys){study, by, listed, .count = study->filter->active ? 2 * listed : listed};
    /* Telemetry is too coarse to be worth these passes, except where PC sampling has kept the counters from running. */
    bool sampled = false, any = false;
    for (const struct wsg_stream *at = recording->streams; at < recording->streams + recording->stream_count; at++)
        sampled |= (at->rows[WSG_KIND_SAMPLE] && !at->telemetry) || at->rows[WSG_KIND_STALL_TOTAL];
    for (uint64_t id = 1; sampled && id <= recording->strings.count; id++) {
        const char *text = wsg_strings_get(&recording->strings, id).bytes;
        for (size_t i = 0; i < WSG_SOURCE_COUNTERS; i++) {
            if (strcmp(text, names[i]) == 0) {
                keys->counters[i] = id;
                any = true;
            }
        }
    }
    return any;
}

static uint32_t name_of(const struct wsg_recording *recording, const struct wsg_batch *work, size_t row)
{
    uint64_t type = WSG_MIN(work->column[WSG_WORK_TYPE][row], WSG_COPY_OTHER);
    return (uint32_t)(type == WSG_KERNEL ? work->column[WSG_WORK_NAME][row] : recording->strings.count + 1 + type);
}

uint32_t wsg_key_of(const struct wsg_keys *keys, size_t stream, const struct wsg_batch *work, size_t row)
{
    const struct wsg_filter *filter = keys->study->filter;
    uint64_t type = work->column[WSG_WORK_TYPE][row];
    if (type == WSG_COPY_HTOD || type == WSG_COPY_DTOH || type == WSG_COPY_HTOH)
        return WSG_NO_KEY;
    uint64_t key = keys->by == WSG_ACTIVITY_BY_REGION ? work->column[WSG_WORK_REGION][row]
                                                      : name_of(keys->study->recording, work, row);
    bool kept =
        !filter->active || (wsg_filter_keeps_stream(filter, stream) && wsg_filter_keeps_work(filter, work, row));
    return (uint32_t)(kept ? key : key + keys->listed);
}

struct loader {
    struct wsg_excerpt *excerpt;
    const struct wsg_view *view;
    uint64_t from_ns, to_ns;
};

static int take_value(const struct loader *loader, uint64_t start_ns, uint64_t end_ns, size_t counter, double value)
{
    struct wsg_excerpt *excerpt = loader->excerpt;
    struct wsg_gpu_sample *last = excerpt->sample_count ? &excerpt->samples[excerpt->sample_count - 1] : NULL;
    if (!last || start_ns > last->start_ns) {
        if (excerpt->sample_count == excerpt->most_samples) {
            excerpt->next_ns = start_ns;
            return FULL;
        }
        if (WSG_RESERVE(excerpt->samples, excerpt->sample_capacity, excerpt->sample_count + 1) < 0)
            return -ENOMEM;
        last = &excerpt->samples[excerpt->sample_count++];
        *last = (struct wsg_gpu_sample){.start_ns = start_ns, .end_ns = end_ns};
    }
    if (start_ns == last->start_ns && end_ns == last->end_ns && !(last->known & 1U << counter)) {
        last->values[WSG_MIN(counter, WSG_DRAM_BYTES)] += value;
        last->known |= 1U << counter;
    }
    return 0;
}

static int take_samples(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    const struct loader *loader = context;
    const uint64_t *const *column = batch->column;
    int result = 0;
    for (size_t row = 0; row < batch->rows && result == 0; row++) {
        uint64_t start_ns = column[WSG_START][row], end_ns = column[WSG_END][row], name = column[WSG_SAMPLE_NAME][row];
        size_t counter = 0;
        while (counter < WSG_SOURCE_COUNTERS && loader->view->keys->counters[counter] != name)
            counter++;
        double value = wsg_sample_value(column[WSG_SAMPLE_VALUE][row]);
        bool plausible = value >= 0 && value <= (counter < WSG_DRAM_BYTES ? 200 : 1e18);
        if (name && counter < WSG_SOURCE_COUNTERS && plausible && !(column[WSG_FLAGS][row] & WSG_UNTIMED) &&
            column[WSG_SAMPLE_DEVICE][row] == loader->view->device && !column[WSG_SAMPLE_SUBJECT][row] &&
            start_ns >= loader->from_ns && end_ns <= loader->to_ns && end_ns > start_ns &&
            end_ns - start_ns <= LONGEST_SAMPLE_NS)
            result = take_value(loader, start_ns, end_ns, counter, value);
    }
    return result;
}

static int take_work(void *context, size_t stream, const struct wsg_batch *batch)
{
    const struct loader *loader = context;
    struct wsg_excerpt *excerpt = loader->excerpt;
    const struct wsg_keys *keys = loader->view->keys;
    for (size_t row = 0; row < batch->rows; row++) {
        uint64_t start_ns = batch->column[WSG_START][row], end_ns = batch->column[WSG_END][row];
        if (batch->column[WSG_FLAGS][row] & WSG_UNTIMED || end_ns < loader->from_ns || start_ns > loader->to_ns ||
            batch->column[WSG_WORK_DEVICE][row] != loader->view->device)
            continue;
        if (excerpt->piece_count == excerpt->most_pieces)
            return FULL;
        if (excerpt->piece_count == excerpt->piece_capacity &&
            WSG_RESERVE(excerpt->pieces, excerpt->piece_capacity, excerpt->piece_count + 1) < 0)
            return -ENOMEM;
        excerpt->pieces[excerpt->piece_count++] = (struct wsg_piece){
            start_ns, end_ns, wsg_key_of(keys, stream, batch, row), .name = name_of(keys->study->recording, batch, row),
            .weight = (float)wsg_work_weight(batch, row)};
    }
    return 0;
}

static int scan(struct loader *loader, struct wsg_scan request, struct wsg_error *error)
{
    request.from_ns = loader->from_ns;
    request.to_ns = loader->to_ns == UINT64_MAX ? 0 : loader->to_ns;
    request.ordered = true;
    request.context = loader;
    return wsg_recording_scan(loader->view->keys->study->recording, &request, error);
}

/* DRAM bytes are known only with both directions. The interval is the median of three, to pass over an odd sample. */
static void settle_samples(struct wsg_excerpt *excerpt)
{
    for (struct wsg_gpu_sample *sample = excerpt->samples; sample < excerpt->samples + excerpt->sample_count; sample++)
        sample->known &= sample->known & DRAM_WRITE_BIT ? DRAM_WRITE_BIT - 1U : (1U << WSG_DRAM_BYTES) - 1;
    uint64_t ns[3];
    for (size_t i = 0; i < 3; i++) {
        const struct wsg_gpu_sample *sample = &excerpt->samples[excerpt->sample_count * (i + 1) / 4];
        ns[i] = sample->end_ns - sample->start_ns;
    }
    excerpt->interval_ns = WSG_MAX(WSG_MIN(ns[0], ns[1]), WSG_MIN(WSG_MAX(ns[0], ns[1]), ns[2]));
}

/* Leaves the samples whose work did not fit to the next excerpt, but for the first, which would never fit. */
static void drop_uncovered(struct wsg_excerpt *excerpt, uint64_t margin_ns)
{
    uint64_t covered_ns = excerpt->pieces[excerpt->piece_count - 1].start_ns;
    size_t kept = 0;
    while (kept < excerpt->sample_count && excerpt->samples[kept].end_ns + margin_ns < covered_ns)
        kept++;
    if (kept < excerpt->sample_count)
        excerpt->next_ns = kept ? excerpt->samples[kept].start_ns : excerpt->samples[0].end_ns;
    excerpt->sample_count = kept;
}

int wsg_excerpt_load(struct wsg_excerpt *excerpt, const struct wsg_view *view, uint64_t from_ns,
                     struct wsg_error *error)
{
    const struct wsg_filter *filter = view->keys->study->filter;
    excerpt->sample_count = excerpt->piece_count = excerpt->next_ns = 0;
    struct loader loader = {excerpt, view, WSG_MAX(from_ns, filter->from_ns), filter->to_ns};
    struct wsg_scan samples = {WSG_KIND_SAMPLE, WSG_ALL_COLUMNS, .streams = view->sampler, .visit = take_samples};
    int result = scan(&loader, samples, error);
    if ((result < 0 && result != FULL) || excerpt->sample_count == 0)
        return result;
    settle_samples(excerpt);
    uint64_t margin_ns = WSG_EXCERPT_MARGIN * excerpt->interval_ns;
    loader.from_ns = WSG_MAX(excerpt->samples[0].start_ns, margin_ns) - margin_ns;
    loader.to_ns = excerpt->samples[excerpt->sample_count - 1].end_ns + margin_ns;
    struct wsg_scan work = {WSG_KIND_WORK, WSG_KEY_READS(view->keys), .streams = view->workers, .visit = take_work};
    result = scan(&loader, work, error);
    if (result != FULL)
        return result;
    drop_uncovered(excerpt, margin_ns);
    return 0;
}

void wsg_excerpt_free(struct wsg_excerpt *excerpt)
{
    free(excerpt->samples);
    free(excerpt->pieces);
}
