/* Implements warpsight/node_timer.h. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "agent/hub.h"
#include "api/span_store.h"
#include "api/support.h"
#include "base/array.h"

_Static_assert((int)WSG_SPAN_KERNEL == WSG_TRACE_KERNELS && (int)WSG_SPAN_COPY == WSG_TRACE_COPIES &&
                   (int)WSG_SPAN_PEER_COPY == WSG_TRACE_PEER_COPIES && (int)WSG_SPAN_MEMSET == WSG_TRACE_MEMSETS,
               "kinds pass as they are");

enum {
    ALL_KINDS = WSG_SPAN_KERNEL | WSG_SPAN_COPY | WSG_SPAN_PEER_COPY | WSG_SPAN_MEMSET,
    DEFAULT_MOST_SPANS = 1 << 20,
    FIRST_CAPACITY = 1 << 12,
    MOST_RESOLVED_NODES = 1 << 20, /* beyond these, all are asked for again */
};

struct wsg_node_timer {
    struct wsg_observer observer; /* first, so that one is the other */
    struct wsg_node_timer_options options;

    pthread_mutex_t lock; /* guards the next three; nothing else is locked under it */
    struct wsg_span_store *store;
    struct wsg_map name_of_region; /* in the store's pool */
    size_t last_count;             /* of the last drain: the next will be much the same */

    pthread_mutex_t resolver_lock; /* guards the next two */
    struct wsg_map answers;        /* by node: 1 + an id in `answer_names`, or 0 if the resolver had none */
    struct wsg_strings answer_names;
};

/* ---- Filling, on the hub's thread ---- */

static struct wsg_text innermost_name(const struct wsg_dictionary *names, uint64_t region)
{
    struct wsg_path path = wsg_dictionary_path_of(names, region);
    while (!path.name && path.parent)
        path = wsg_dictionary_path_of(names, path.parent);
    return wsg_dictionary_text_of(names, path.name);
}

static int64_t intern_path(struct wsg_strings *pool, const struct wsg_dictionary *names, uint64_t region)
{
    size_t length = 0;
    for (struct wsg_path path = {.parent = region}; path.parent;) {
        path = wsg_dictionary_path_of(names, path.parent);
        length += wsg_dictionary_text_of(names, path.name).length + 1;
    }
    char *text = malloc(length + 1), *at = text;
    if (!text)
        return -ENOMEM;
    at += length;
    for (struct wsg_path path = {.parent = region}; path.parent;) {
        path = wsg_dictionary_path_of(names, path.parent);
        struct wsg_text name = wsg_dictionary_text_of(names, path.name);
        at -= name.length;
        memcpy(at, name.bytes, name.length);
        *--at = '/';
    }
    int64_t id = length ? wsg_strings_intern(pool, text + 1, length - 1) : 0;
    free(text);
    return id;
}

static uint32_t name_span(struct wsg_node_timer *timer, const struct wsg_dictionary *names, uint64_t region,
                          bool whole_path)
{
    uint32_t *known = region ? wsg_map_put(&timer->name_of_region, region << 1 | whole_path) : NULL;
    if (known && !*known) {
        struct wsg_text innermost = innermost_name(names, region);
        struct wsg_strings *pool = &timer->store->names;
        int64_t id =
            whole_path ? intern_path(pool, names, region) : wsg_strings_intern(pool, innermost.bytes, innermost.length);
        *known = (uint32_t)WSG_MAX(id, 0);
    }
    return known ? *known : 0;
}

static void add_span(struct wsg_node_timer *timer, const struct wsg_batch *batch, size_t row,
                     const struct wsg_dictionary *names)
{
    const uint64_t *const *from = batch->column;
    struct wsg_span_columns *to = &timer->store->columns;
    size_t index = timer->store->spans.count++;
    bool in_graph = from[WSG_WORK_GRAPH][row] != 0;
    uint32_t eager_names = timer->options.eager_names;
    to->node[index] = from[WSG_WORK_NODE][row];
    to->start_ns[index] = from[WSG_START][row];
    to->end_ns[index] = from[WSG_END][row];
    to->replay[index] = in_graph ? from[WSG_WORK_CALL][row] : 0;
    to->stream[index] = (uint32_t)from[WSG_WORK_STREAM][row];
    to->device[index] = (uint32_t)from[WSG_WORK_DEVICE][row] - 1;
    to->weight[index] = (float)wsg_weight_of(from[WSG_WORK_WEIGHT][row]);
    to->kind[index] = (uint8_t)wsg_trace_kind_of(from[WSG_WORK_TYPE][row]);
    uint64_t region = in_graph ? from[WSG_WORK_NODE_REGION][row]
                               : (eager_names == WSG_EAGER_UNNAMED ? 0 : from[WSG_WORK_REGION][row]);
    to->name[index] = name_span(timer, names, region, in_graph || eager_names == WSG_EAGER_PATH);
}

static void add_spans(struct wsg_node_timer *timer, const struct wsg_batch *batch, const struct wsg_dictionary *names)
{
    struct wsg_span_store *store = timer->store;
    size_t needed = store->spans.count + batch->rows;
    if (needed > store->columns.capacity) {
        size_t roomy = WSG_MAX(WSG_MAX(2 * needed, timer->last_count + timer->last_count / 4), FIRST_CAPACITY);
        wsg_span_store_reserve(store, WSG_MIN(roomy, timer->options.most_spans));
    }
    for (size_t row = 0; row < batch->rows; row++) {
        if (batch->column[WSG_FLAGS][row] & WSG_UNTIMED)
            store->spans.untimed++;
        else if (store->spans.count == store->columns.capacity)
            store->spans.lost++;
        else
            add_span(timer, batch, row, names);
    }
}

static void take(struct wsg_observer *observer, const struct wsg_batch *batch, const struct wsg_dictionary *names)
{
    struct wsg_node_timer *timer = (struct wsg_node_timer *)observer;
    if (batch->kind != WSG_KIND_WORK && batch->kind != WSG_KIND_LOSS)
        return;
    pthread_mutex_lock(&timer->lock);
    if (batch->kind == WSG_KIND_WORK)
        add_spans(timer, batch, names);
    else
        timer->store->spans.lost += wsg_api_count_lost_work(batch, NULL);
    pthread_mutex_unlock(&timer->lock);
}

static void miss(struct wsg_observer *observer, uint64_t launches)
{
    struct wsg_node_timer *timer = (struct wsg_node_timer *)observer;
    pthread_mutex_lock(&timer->lock);
    timer->store->spans.lost += launches;
    pthread_mutex_unlock(&timer->lock);
}

/* ---- Draining ---- */

/* 1 + the id of the resolver's name for the node, or 0. */
static size_t resolve(struct wsg_node_timer *timer, uint64_t node)
{
    const size_t *known = wsg_map_get(&timer->answers, node);
    if (known)
        return *known;
    const char *name = timer->options.resolver(node, timer->options.resolver_context);
    int64_t id = name ? wsg_strings_intern(&timer->answer_names, name, strlen(name)) : -1;
    size_t answer = id < 0 ? 0 : (size_t)id + 1;
    size_t *slot = wsg_map_put(&timer->answers, node);
    if (slot)
        *slot = answer;
    return answer;
}

static int apply_resolver(struct wsg_node_timer *timer, struct wsg_span_store *store)
{
    uint32_t *names = NULL; /* by answer: its id in the store's pool */
    size_t capacity = 0;
    int result = 0;
    pthread_mutex_lock(&timer->resolver_lock);
    if (timer->answers.count > MOST_RESOLVED_NODES) {
        wsg_map_free(&timer->answers);
        wsg_strings_free(&timer->answer_names);
    }
    for (size_t i = 0; i < store->spans.count; i++) {
        size_t answer = store->columns.node[i] ? resolve(timer, store->columns.node[i]) : 0;
        if (!answer)
            continue;
        if (answer >= capacity && (result = WSG_RESERVE(names, capacity, answer + 1)) < 0)
            break;
        if (!names[answer]) {
            struct wsg_text name = wsg_strings_get(&timer->answer_names, answer - 1);
            int64_t id = wsg_strings_intern(&store->names, name.bytes, name.length);
            names[answer] = (uint32_t)WSG_MAX(id, 0);
        }
        store->columns.name[i] = names[answer];
    }
    pthread_mutex_unlock(&timer->resolver_lock);
    free(names);
    return result;
}

static int drain(struct wsg_node_timer *timer, unsigned flags, bool annotated, struct wsg_spans **out)
{
    if (!out)
        return WSG_API_FAIL(EINVAL, "there is no place for the spans: the last argument is NULL");
    *out = NULL;
    int result = wsg_api_check_handle((struct wsg_observer *)timer, "node timer");
    if (result < 0)
        return result;
    if (flags & ~(unsigned)WSG_DRAIN_FLUSH)
        return WSG_API_FAIL(EINVAL, "unknown drain flags 0x%x; the only one is WSG_DRAIN_FLUSH", flags);
    struct wsg_span_store *fresh = wsg_span_store_create();
    if (!fresh)
        return WSG_API_OUT_OF_MEMORY();
    if (flags & WSG_DRAIN_FLUSH)
        wsg_hub_flush();

    pthread_mutex_lock(&timer->lock);
    struct wsg_span_store *store = timer->store;
    timer->store = fresh;
    timer->last_count = store->spans.count;
    wsg_map_free(&timer->name_of_region);
    pthread_mutex_unlock(&timer->lock);

    if (!store->spans.lost && wsg_hub_has_failed())
        store->spans.lost = 1;
    if (annotated &&
        ((timer->options.resolver && apply_resolver(timer, store) < 0) || wsg_span_store_group(store) < 0)) {
        pthread_mutex_lock(&timer->lock);
        timer->store->spans.lost += store->spans.count + store->spans.lost;
        timer->store->spans.untimed += store->spans.untimed;
        pthread_mutex_unlock(&timer->lock);
        wsg_spans_free(&store->spans);
        return WSG_API_OUT_OF_MEMORY();
    }
    *out = wsg_span_store_publish(store);
    return 0;
}

int wsg_node_timer_drain(struct wsg_node_timer *timer, unsigned flags, struct wsg_spans **spans)
{
    return drain(timer, flags, false, spans);
}

int wsg_node_timer_drain_annotated(struct wsg_node_timer *timer, unsigned flags, struct wsg_spans **spans)
{
    return drain(timer, flags, true, spans);
}

/* ---- Opening and closing ---- */

static int read_options(struct wsg_node_timer_options *options, const struct wsg_node_timer_options *given)
{
    int result = wsg_api_read_options(options, sizeof *options, given);
    if (result < 0)
        return result;
    if (options->kinds & ~(unsigned)ALL_KINDS)
        return WSG_API_FAIL(EINVAL,
                            "a node timer can't time the kinds 0x%x; it times kernels (WSG_SPAN_KERNEL), copies "
                            "(WSG_SPAN_COPY), peer copies (WSG_SPAN_PEER_COPY) and memsets (WSG_SPAN_MEMSET)",
                            options->kinds & ~(unsigned)ALL_KINDS);
    if (options->eager_names > WSG_EAGER_UNNAMED)
        return WSG_API_FAIL(EINVAL, "eager_names is %u; use WSG_EAGER_INNERMOST, WSG_EAGER_PATH or WSG_EAGER_UNNAMED",
                            options->eager_names);
    if (options->most_spans > UINT32_MAX)
        return WSG_API_FAIL(EINVAL, "most_spans is %zu; it can be at most %u", options->most_spans, UINT32_MAX);
    if ((result = wsg_api_check_budget(options->budget)) < 0)
        return result;
    options->kinds = options->kinds ? options->kinds : WSG_SPAN_KERNEL;
    options->most_spans = options->most_spans ? options->most_spans : DEFAULT_MOST_SPANS;
    return 0;
}

int wsg_node_timer_open(const struct wsg_node_timer_options *given, struct wsg_node_timer **out)
{
    static const struct wsg_observer_calls calls = {.take = take, .miss = miss};
    struct wsg_node_timer_options options;
    if (!out)
        return WSG_API_FAIL(EINVAL, "there is no place for the timer: the last argument is NULL");
    *out = NULL;
    int result = read_options(&options, given);
    if (result < 0)
        return result;
    struct wsg_node_timer *timer = malloc(sizeof *timer);
    if (!timer)
        return WSG_API_OUT_OF_MEMORY();
    *timer = (struct wsg_node_timer){.observer = {.calls = &calls, .wants = options.kinds, .budget = options.budget},
                                     .options = options,
                                     .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .store = wsg_span_store_create(),
                                     .name_of_region = WSG_MAP_OF(uint32_t),
                                     .resolver_lock = PTHREAD_MUTEX_INITIALIZER,
                                     .answers = WSG_MAP_OF(size_t)};
    result = timer->store ? wsg_api_join(&timer->observer, true) : WSG_API_OUT_OF_MEMORY();
    if (result < 0)
        wsg_node_timer_close(timer);
    else
        *out = timer;
    return result;
}

void wsg_node_timer_close(struct wsg_node_timer *timer)
{
    if (!timer || timer->observer.abandoned)
        return;
    wsg_hub_remove(&timer->observer, false);
    wsg_spans_free((struct wsg_spans *)timer->store);
    wsg_map_free(&timer->name_of_region);
    wsg_map_free(&timer->answers);
    wsg_strings_free(&timer->answer_names);
    free(timer);
}
