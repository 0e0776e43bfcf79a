/* Pools and refusals in a table's cells and in sentences. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analysis/finding.h"
#include "analysis/memory.h"
#include "analysis/sites.h"
#include "base/text.h"

struct wsg_pool_phrase wsg_pool_phrase(const struct wsg_pool_key *key)
{
    static const char *const kinds[WSG_POOL_COUNT] = {"device memory", "pool memory", "managed memory", "pinned memory",
                                                      "tensors"};
    struct wsg_pool_phrase phrase;
    const int used = snprintf(phrase.text, sizeof phrase.text, "%s", kinds[key->kind]);
    if (key->device)
        snprintf(phrase.text + used, sizeof phrase.text - (size_t)used, " on GPU %" PRIu64, key->device - 1);
    return phrase;
}

void wsg_say_origin(struct wsg_prose *prose, const struct wsg_study *study, uint64_t site, uint64_t region)
{
    struct wsg_inquiry inquiry = {.study = study};
    if (site)
        wsg_say(prose, " from %s", wsg_site_phrase(study->names, site).text);
    wsg_say(prose, "%s", wsg_phrase_region(&(struct wsg_search){.inquiry = &inquiry}, region).text);
}

void wsg_say_refusal(struct wsg_prose *prose, const struct wsg_study *study, const struct wsg_memory_pool *pool)
{
    const struct wsg_refusal *refusal = &pool->refusal;
    const struct wsg_recording *recording = study->recording;
    wsg_say(prose, "A request for %s of %s", wsg_label_bytes(refusal->bytes).text, wsg_pool_phrase(&pool->key).text);
    wsg_say_origin(prose, study, wsg_stack_site(study->names, refusal->stack), refusal->region);
    if (recording->streams[pool->key.stream].rank >= 0)
        wsg_say(prose, " of rank %" PRId64, recording->streams[pool->key.stream].rank);
    wsg_say(prose, " failed at %s, with %s in use",
            wsg_label_duration(refusal->level.at_ns - WSG_MIN(refusal->level.at_ns, recording->origin_ns)).text,
            wsg_label_bytes(refusal->level.used_bytes).text);
    if (refusal->level.reserved_bytes)
        wsg_say(prose, " and %s reserved", wsg_label_bytes(refusal->level.reserved_bytes).text);
    if (recording->devices[pool->key.device].memory_bytes)
        wsg_say(prose, " of the GPU's %s", wsg_label_bytes(recording->devices[pool->key.device].memory_bytes).text);
    wsg_say(prose, "%s.", refusal->outlived ? "; the program went on" : "");
}

void wsg_pool_fill(const struct wsg_recording *recording, const struct wsg_pool_key *key, struct wsg_cell *cells)
{
    const struct wsg_stream *stream = &recording->streams[key->stream];
    cells[0] = wsg_cell_word(wsg_pool_name(key->kind));
    cells[1] = wsg_cell_integer_if(key->device != 0, key->device - 1);
    cells[2] = wsg_cell_integer_if(stream->rank >= 0, (uint64_t)stream->rank);
    cells[3] = wsg_cell_integer_if(stream->pid != 0, stream->pid);
}

struct wsg_cell wsg_cell_growth(const struct wsg_memory_pool *pool, int64_t bytes)
{
    return pool->steps ? wsg_cell_signed(bytes / (int64_t)pool->steps) : (struct wsg_cell){0};
}

const char *wsg_memory_remark(const struct wsg_memory_account *account, const struct wsg_study *study,
                              struct wsg_table *table)
{
    bool asked = wsg_has_allocations(study->recording), tensors = false, blocks = false;
    for (size_t i = 0; i < study->recording->stream_count; i++)
        asked |= wsg_recording_fact(study->recording, i, WSG_FACT_MEMORY) != NULL;
    if (!asked)
        return "'warpsight record --memory' records allocations, and PyTorch's tensors too.";
    for (size_t i = 0; i < account->pools.count; i++) {
        const struct wsg_memory_pool *pool = wsg_keyed_at(&account->pools, i);
        tensors |= pool->key.kind == WSG_POOL_TENSORS;
        blocks |= pool->key.kind == WSG_POOL_DEVICE;
    }
    struct wsg_prose prose = {""};
    const struct wsg_memory_pool *failed = wsg_memory_failed_pool(account);
    if (failed)
        wsg_say_refusal(&prose, study, failed);
    if (tensors && blocks)
        wsg_say(&prose, "%sTensors lie within the device memory that PyTorch reserved, so don't add the two.",
                failed ? " " : "");
    char printable[4 * sizeof prose.text];
    wsg_text_for_terminal(printable, sizeof printable, prose.text, strlen(prose.text));
    return wsg_cell_copy(table, printable).text;
}
