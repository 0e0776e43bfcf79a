/* Goes through each GPU's samples twice: to measure and fit, then to see how well the fit holds around each key. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/activity/model.h"

enum { EXCERPT_SAMPLES = 1 << 14, EXCERPT_PIECES = 1 << 18, ALIGNING_SAMPLES = 1 << 12, ALIGNING_PIECES = 1 << 16 };

/* Unexplained SM activity shows another process if there is more of it than a driver's own set-up causes. */
#define FOREIGN_SM_PERCENT 2.0
#define FOREIGN_SAMPLES 3
#define FOREIGN_PART_OF_QUIET 0.1
#define FOREIGN_WITHIN_NS 50e6

struct source {
    size_t stream;
    uint64_t device;
    struct wsg_alignment alignment;
};

struct pass {
    struct wsg_activity *activity;
    struct wsg_error *error;
    struct source *sources;
    size_t source_count, source_capacity;
    bool *sampler; /* by stream */
    struct wsg_excerpt excerpt;
    struct wsg_sweep sweep;
};

static int load(struct pass *pass, const struct source *source, uint64_t from_ns)
{
    struct wsg_activity *activity = pass->activity;
    struct wsg_view view = {&activity->keys, source->device, pass->sampler, activity->gpus[source->device].workers};
    pass->sampler[source->stream] = true;
    int result = wsg_excerpt_load(&pass->excerpt, &view, from_ns, pass->error);
    pass->sampler[source->stream] = false;
    return result;
}

/* The first samples settle which measures there are. The memory's peak follows from its traffic and its busy share. */
static void find_scales(struct wsg_activity *activity, const struct wsg_excerpt *excerpt)
{
    double bytes = 0, busy = 0, most_bytes = 1e11;
    for (size_t i = 0; i < excerpt->sample_count; i++) {
        const struct wsg_gpu_sample *sample = &excerpt->samples[i];
        activity->measured |= sample->known;
        bytes += sample->values[WSG_DRAM_BYTES];
        busy += sample->values[WSG_DRAM_BUSY];
        most_bytes = fmax(most_bytes, sample->values[WSG_DRAM_BYTES]);
    }
    for (size_t m = 0; m < WSG_MEASURES; m++)
        if (activity->measured & 1U << m)
            activity->scales[m] = m == WSG_DRAM_BYTES ? fmax(most_bytes, busy > 1e-9 ? 100 * bytes / busy : 0) : 100;
}

/* Keeps the samples that have all the measures and whose work is all known. */
static void keep_usable(struct pass *pass, const struct source *source)
{
    struct wsg_excerpt *excerpt = &pass->excerpt;
    const unsigned measured = pass->activity->measured;
    size_t kept = 0;
    for (size_t i = 0; i < excerpt->sample_count; i++) {
        const struct wsg_gpu_sample *sample = &excerpt->samples[i];
        uint64_t from_ns = sample->start_ns - WSG_MIN(sample->start_ns, excerpt->interval_ns);
        if ((sample->known & measured) == measured &&
            !wsg_intervals_overlap(&pass->activity->blind.lanes[source->device], from_ns,
                                   sample->end_ns + excerpt->interval_ns))
            excerpt->samples[kept++] = *sample;
    }
    excerpt->sample_count = kept;
}

/* Aligns by the start of the GPU's work, unless that is only a few stray pieces and a later stretch has more. */
static int add_source(struct pass *pass, struct source source)
{
    enum { ENOUGH_PIECES = 256, MOST_TRIES = 32 };
    struct wsg_activity *activity = pass->activity;
    struct wsg_excerpt *excerpt = &pass->excerpt;
    const uint64_t first_ns = activity->gpus[source.device].first_ns;
    int result = load(pass, &source, 0);
    if (result < 0 || (!excerpt->sample_count && !excerpt->next_ns))
        return result;
    uint64_t from_ns = first_ns - WSG_MIN(first_ns, WSG_EXCERPT_MARGIN * excerpt->interval_ns), best_ns = 0;
    size_t most = 0;
    for (size_t i = 0; i < MOST_TRIES && most < ENOUGH_PIECES && result == 0 && (i == 0 || from_ns); i++) {
        result = load(pass, &source, from_ns);
        best_ns = excerpt->piece_count > most ? from_ns : best_ns;
        most = WSG_MAX(most, excerpt->piece_count);
        from_ns = excerpt->next_ns;
    }
    if (result < 0 || (result = load(pass, &source, best_ns)) < 0)
        return result;
    if (!activity->measured)
        find_scales(activity, excerpt);
    keep_usable(pass, &source);
    if (wsg_align(excerpt, activity->scales, &source.alignment) < 0 ||
        WSG_RESERVE(pass->sources, pass->source_capacity, pass->source_count + 1) < 0)
        return -ENOMEM;
    pass->sources[pass->source_count++] = source;
    activity->has_rival |= source.alignment.rival_ns != source.alignment.lag_ns;
    return 0;
}

/* Hardware counters are finer than any telemetry of the same name, which is used only without them. */
static int find_sources(struct pass *pass)
{
    const struct wsg_study *study = pass->activity->keys.study;
    const struct wsg_recording *recording = study->recording;
    pass->excerpt.most_samples = ALIGNING_SAMPLES;
    pass->excerpt.most_pieces = ALIGNING_PIECES;
    int result = 0;
    for (int hardware = 1; hardware >= 0 && !pass->source_count; hardware--) {
        for (size_t stream = 0; stream < recording->stream_count; stream++) {
            if (!recording->streams[stream].rows[WSG_KIND_SAMPLE] ||
                hardware != (wsg_recording_fact(recording, stream, WSG_FACT_COUNTER_INTERVAL_NS) != NULL))
                continue;
            for (uint64_t device = 1; device < recording->device_count && result == 0; device++)
                if (pass->activity->gpus[device].first_ns && wsg_filter_keeps_device(study->filter, device))
                    result = add_source(pass, (struct source){.stream = stream, .device = device});
        }
    }
    pass->excerpt.most_samples = EXCERPT_SAMPLES;
    pass->excerpt.most_pieces = EXCERPT_PIECES;
    return result;
}

static uint32_t common_ancestor(const struct wsg_keys *keys, uint32_t a, uint32_t b)
{
    while (a != b) {
        if (a > b)
            a = wsg_key_parent(keys, a);
        else
            b = wsg_key_parent(keys, b);
    }
    return a;
}

static int measure_directly(struct pass *pass, const struct wsg_gpu_sample *sample)
{
    const struct wsg_keys *keys = &pass->activity->keys;
    const struct wsg_sweep *sweep = &pass->sweep;
    uint32_t owner = WSG_NO_KEY;
    uint64_t reach_ns = 0, near_ns = 0;
    double weight = 1;
    const uint64_t start_ns = sample->start_ns - (uint64_t)sweep->lag_ns - sweep->margin_ns;
    const uint64_t end_ns = sample->end_ns - (uint64_t)sweep->lag_ns + sweep->margin_ns;
    for (size_t i = 0; i < sweep->near_count && owner; i++) {
        const struct wsg_piece *piece = &pass->excerpt.pieces[sweep->near[i]];
        if (piece->key == WSG_NO_KEY)
            continue;
        owner = owner == WSG_NO_KEY ? piece->key : common_ancestor(keys, owner, piece->key);
        weight = piece->weight;
        near_ns += wsg_union_extend(&reach_ns, WSG_MAX(piece->start_ns, start_ns), WSG_MIN(piece->end_ns, end_ns));
    }
    /* Brief gaps between launches do no harm, but at an edge the reading depends on the dates being exact. */
    if (owner == WSG_NO_KEY || (double)near_ns < 0.9 * (double)(end_ns - start_ns))
        return 0;
    const double length_ns = weight * (double)(sample->end_ns - sample->start_ns);
    for (; owner; owner = wsg_key_parent(keys, owner)) {
        struct wsg_direct *direct = wsg_map_put(&pass->activity->direct, owner);
        if (!direct)
            return -ENOMEM;
        direct->busy_ns += sweep->busy * length_ns;
        for (size_t m = 0; m < WSG_MEASURES; m++)
            direct->sums[m] += sample->values[m] * length_ns;
    }
    return 0;
}

static void note_quiet(struct wsg_gpu *gpu, const struct wsg_gpu_sample *sample)
{
    const double length_ns = (double)(sample->end_ns - sample->start_ns);
    gpu->quiet_ns += length_ns;
    if (sample->values[WSG_SM_ACTIVE] < FOREIGN_SM_PERCENT)
        return;
    gpu->foreign_samples++;
    gpu->foreign_ns += length_ns;
    gpu->foreign_within_ns += sample->start_ns > gpu->first_ns && sample->end_ns < gpu->last_ns ? length_ns : 0;
}

static int fit_excerpt(struct pass *pass, const struct source *source)
{
    struct wsg_activity *activity = pass->activity;
    const struct wsg_excerpt *excerpt = &pass->excerpt;
    const struct wsg_gpu_sample *end = excerpt->samples + excerpt->sample_count;
    struct wsg_sweep *sweep = &pass->sweep;
    int result = wsg_sweep_start(sweep, excerpt, source->alignment.lag_ns, excerpt->interval_ns);
    for (const struct wsg_gpu_sample *sample = excerpt->samples; sample < end && result == 0; sample++) {
        wsg_sweep_to(sweep, sample);
        if (sweep->near_count == 0)
            note_quiet(&activity->gpus[source->device], sample);
        if (sweep->shares.count == 0)
            continue;
        activity->fitted_samples++;
        wsg_fit_add(&activity->fit, &sweep->shares, sample->values);
        result = measure_directly(pass, sample);
    }
    if (result < 0 || !activity->has_rival)
        return result;
    result = wsg_sweep_start(sweep, excerpt, source->alignment.rival_ns, 0);
    for (const struct wsg_gpu_sample *sample = excerpt->samples; sample < end && result == 0; sample++) {
        wsg_sweep_to(sweep, sample);
        wsg_fit_add(&activity->rival, &sweep->shares, sample->values);
    }
    return result;
}

static enum wsg_company company_on(const struct wsg_gpu *gpu, size_t streams)
{
    if (gpu->foreign_samples >= FOREIGN_SAMPLES &&
        (gpu->foreign_ns >= FOREIGN_PART_OF_QUIET * gpu->quiet_ns || gpu->foreign_within_ns >= FOREIGN_WITHIN_NS))
        return WSG_WITH_UNRECORDED;
    size_t workers = 0;
    for (size_t stream = 0; stream < streams; stream++)
        workers += gpu->workers[stream];
    return workers > 1 ? WSG_WITH_RECORDED : WSG_ALONE;
}

/* Excerpts overlap at their margins, which the unions absorb. */
static void add_busy_time(struct pass *pass, const struct source *source)
{
    struct wsg_activity *activity = pass->activity;
    const struct wsg_excerpt *excerpt = &pass->excerpt;
    const struct wsg_study *study = activity->keys.study;
    const uint8_t company = (uint8_t)company_on(&activity->gpus[source->device], study->recording->stream_count);
    for (const struct wsg_piece *piece = excerpt->pieces; piece < excerpt->pieces + excerpt->piece_count; piece++) {
        uint64_t start_ns = WSG_MAX(piece->start_ns, study->filter->from_ns);
        uint64_t end_ns = WSG_MIN(piece->end_ns, study->filter->to_ns);
        if (piece->key == WSG_NO_KEY)
            continue;
        struct wsg_fit_column *column = &activity->columns[piece->column];
        column->busy_ns += wsg_weighted(wsg_union_extend(&column->reach_ns, start_ns, end_ns), piece->weight);
        for (uint32_t id = piece->key; id && activity->by_key[id].reach_ns < end_ns;
             id = wsg_key_parent(&activity->keys, id)) {
            struct wsg_key *key = &activity->by_key[id];
            key->busy_ns += wsg_weighted(wsg_union_extend(&key->reach_ns, start_ns, end_ns), piece->weight);
            key->company = WSG_MAX(key->company, company);
            key->sampled = true;
        }
    }
}

static int check_excerpt(struct pass *pass, const struct source *source)
{
    struct wsg_activity *activity = pass->activity;
    const struct wsg_excerpt *excerpt = &pass->excerpt;
    const struct wsg_fit_row *shares = &pass->sweep.shares;
    add_busy_time(pass, source);
    int result = wsg_sweep_start(&pass->sweep, excerpt, source->alignment.lag_ns, 0);
    for (size_t i = 0; i < excerpt->sample_count && result == 0; i++) {
        wsg_sweep_to(&pass->sweep, &excerpt->samples[i]);
        double residuals[WSG_MEASURES];
        for (size_t m = 0; m < WSG_MEASURES; m++)
            residuals[m] = excerpt->samples[i].values[m] - wsg_fit_predict(&activity->fit, shares, m);
        for (size_t j = 0; j < shares->count; j++) {
            struct wsg_fit_column *column = &activity->columns[shares->columns[j]];
            column->samples++;
            column->shares += shares->values[j];
            for (size_t m = 0; m < WSG_MEASURES; m++)
                column->squares[m] += shares->values[j] * residuals[m] * residuals[m];
        }
    }
    return result;
}

static void restart_unions(struct wsg_activity *activity)
{
    for (size_t id = 0; id < activity->keys.count; id++)
        if (activity->by_key[id].reach_ns)
            activity->by_key[id].reach_ns = 0;
    for (size_t i = 0; i < activity->column_count; i++)
        activity->columns[i].reach_ns = 0;
}

static int for_each_excerpt(struct pass *pass, int (*visit)(struct pass *, const struct source *))
{
    struct wsg_excerpt *excerpt = &pass->excerpt;
    int result = 0;
    for (size_t i = 0; i < pass->source_count && result == 0; i++) {
        const struct source *source = &pass->sources[i];
        restart_unions(pass->activity);
        excerpt->next_ns = 0;
        do {
            result = load(pass, source, excerpt->next_ns);
            keep_usable(pass, source);
            for (size_t j = 0; j < excerpt->piece_count; j++)
                if (excerpt->pieces[j].key != WSG_NO_KEY)
                    excerpt->pieces[j].column = pass->activity->by_key[excerpt->pieces[j].key].column;
            if (result == 0 && excerpt->sample_count)
                result = visit(pass, source);
        } while (result == 0 && excerpt->next_ns);
    }
    return result;
}

static int attribute(struct pass *pass)
{
    struct wsg_activity *activity = pass->activity;
    int result = wsg_activity_survey(activity, pass->error);
    if (result < 0 || (result = find_sources(pass)) < 0)
        return result;
    if (wsg_fit_init(&activity->fit, activity->column_count) < 0 ||
        wsg_fit_init(&activity->rival, activity->column_count) < 0)
        return -ENOMEM;
    if ((result = for_each_excerpt(pass, fit_excerpt)) < 0)
        return result;
    wsg_fit_solve(&activity->fit);
    if (activity->has_rival)
        wsg_fit_solve(&activity->rival);
    return for_each_excerpt(pass, check_excerpt);
}

int wsg_activity_find(struct wsg_activity **found, const struct wsg_study *study, enum wsg_activity_key by,
                      struct wsg_error *error)
{
    struct wsg_keys keys;
    *found = NULL;
    if (!wsg_keys_init(&keys, study, by) || (by == WSG_ACTIVITY_BY_REGION && study->recording->region_count < 2))
        return 0;
    struct wsg_activity *activity = *found = calloc(1, sizeof *activity);
    if (!activity)
        return -ENOMEM;
    activity->keys = keys;
    activity->direct = WSG_MAP_OF(struct wsg_direct);
    activity->by_key = calloc(keys.count, sizeof *activity->by_key);
    activity->gpus = calloc(study->recording->device_count, sizeof *activity->gpus);
    struct pass pass = {activity, error, .sampler = calloc(study->recording->stream_count, sizeof(bool))};
    int result = activity->by_key && activity->gpus && pass.sampler ? attribute(&pass) : -ENOMEM;
    wsg_sweep_free(&pass.sweep);
    wsg_excerpt_free(&pass.excerpt);
    free(pass.sources);
    free(pass.sampler);
    return result;
}

void wsg_activity_free(struct wsg_activity *activity)
{
    if (!activity)
        return;
    for (size_t device = 0; activity->gpus && device < activity->keys.study->recording->device_count; device++)
        free(activity->gpus[device].workers);
    free(activity->gpus);
    free(activity->by_key);
    wsg_map_free(&activity->direct);
    wsg_blind_free(&activity->blind);
    wsg_fit_free(&activity->fit);
    wsg_fit_free(&activity->rival);
    free(activity);
}
