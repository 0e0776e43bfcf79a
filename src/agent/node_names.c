#include "agent/node_names.h"

#include <stdlib.h>

#include "agent/notes.h"
#include "base/array.h"
#include "base/clock.h"

enum { MOST_FORMER_NAMES = 1024, MANY_DESTROYED = 1 << 15, TOO_MANY_DESTROYED = 1 << 18, MOST_GRAPHS = 1 << 16 };

/* Records come some time after their replay, so what a node was called then is remembered for a while. */
#define MEMORY_NS (60 * WSG_SECOND_NS)
#define SHORT_MEMORY_NS WSG_SECOND_NS

struct history {
    size_t count;
    struct {
        struct wsg_node_name name;
        uint64_t until_ns;
    } names[]; /* the oldest first */
};

struct node {
    struct wsg_node_name name;
    uint64_t destroyed_ns;
    struct history *history;
    bool may_run; /* only a clone can belong to an executable graph */
};

static const char *_Atomic stranger_warning; /* NULL if none is expected, and once it is given */

void wsg_node_names_init(struct wsg_node_names *names)
{
    *names = (struct wsg_node_names){.nodes = WSG_MAP_OF(struct node), .seen_graphs = WSG_MAP_OF(bool)};
}

struct wsg_node_name wsg_node_names_get(const struct wsg_node_names *names, uint64_t id, uint64_t time_ns)
{
    const struct node *node = wsg_map_get(&names->nodes, id);
    if (!node)
        return (struct wsg_node_name){0};
    struct wsg_node_name name = node->name;
    const struct history *history = node->history;
    for (size_t i = history ? history->count : 0; i-- > 0 && time_ns < history->names[i].until_ns;)
        name = history->names[i].name;
    return name;
}

static void remember_name(struct node *node, uint64_t until_ns)
{
    struct history *history = node->history;
    size_t count = history ? history->count : 0, stale = 0;
    while (stale < count &&
           (count - stale >= MOST_FORMER_NAMES || history->names[stale].until_ns + MEMORY_NS < until_ns))
        stale++;
    if (stale) {
        history->count = count -= stale;
        memmove(history->names, history->names + stale, count * sizeof *history->names);
    }
    history = realloc(history, sizeof *history + (count + 1) * sizeof *history->names);
    if (!history)
        return;
    history->names[count].name = node->name;
    history->names[count].until_ns = until_ns;
    history->count = count + 1;
    node->history = history;
}

static bool has_origin(const struct wsg_node_name *name)
{
    return name->origin.stack || name->origin.operator_name;
}

static bool same_name(const struct wsg_node_name *a, const struct wsg_node_name *b)
{
    return a->region == b->region && a->origin.stack == b->origin.stack &&
           a->origin.forward_stack == b->origin.forward_stack && a->origin.operator_name == b->origin.operator_name &&
           a->origin.shapes == b->origin.shapes && a->origin.follows == b->origin.follows;
}

static void rename_node(struct wsg_node_names *names, uint64_t id, struct wsg_node_name name, uint64_t time_ns)
{
    struct node *node = wsg_map_put(&names->nodes, id);
    if (!node)
        return;
    if (!same_name(&node->name, &name))
        remember_name(node, time_ns);
    node->name = name;
    node->may_run = true;
}

void wsg_node_names_set(struct wsg_node_names *names, uint64_t id, uint64_t region, uint64_t time_ns)
{
    rename_node(names, id, (struct wsg_node_name){region, wsg_node_names_get(names, id, UINT64_MAX).origin}, time_ns);
}

/* It now does what the other node was captured for; but a name is better than none. */
static void update(struct wsg_node_names *names, uint64_t id, struct wsg_node_name source, uint64_t time_ns)
{
    const struct wsg_node_name own = wsg_node_names_get(names, id, UINT64_MAX);
    if (source.region || has_origin(&source))
        rename_node(names, id,
                    (struct wsg_node_name){source.region ? source.region : own.region,
                                           has_origin(&source) ? source.origin : own.origin},
                    time_ns);
}

static void forget(struct wsg_node_names *names, uint64_t id)
{
    struct node *node = wsg_map_get(&names->nodes, id);
    if (!node)
        return;
    names->destroyed -= node->destroyed_ns != 0;
    free(node->history);
    wsg_map_remove(&names->nodes, id);
}

static void create(struct wsg_node_names *names, uint64_t id, struct wsg_node_name name, bool may_run)
{
    forget(names, id);
    struct node *node = (name.region || has_origin(&name)) && id ? wsg_map_put(&names->nodes, id) : NULL;
    if (node)
        *node = (struct node){.name = name, .may_run = may_run};
}

static void destroy(struct wsg_node_names *names, uint64_t id, uint64_t time_ns)
{
    struct node *node = wsg_map_get(&names->nodes, id);
    if (node && node->may_run) {
        names->destroyed += !node->destroyed_ns;
        node->destroyed_ns = time_ns;
    } else {
        forget(names, id);
    }
}

void wsg_node_names_expect_strangers(const char *warning)
{
    stranger_warning = warning;
}

/* The high half of a node's id is its graph. */
static bool has_seen_graph_of(const struct wsg_node_names *names, uint64_t id)
{
    return names->seen_graphs.count >= MOST_GRAPHS || wsg_map_get(&names->seen_graphs, id >> 32);
}

void wsg_node_names_check(const struct wsg_node_names *names, uint64_t id)
{
    const char *warning = stranger_warning;
    if (warning && !has_seen_graph_of(names, id)) {
        stranger_warning = NULL;
        wsg_notes_add(WSG_WARNING, warning);
    }
}

static void see_graph(struct wsg_node_names *names, const struct wsg_node_entry *entry)
{
    const unsigned change = entry->entry.detail;
    if (stranger_warning && entry->node && !has_seen_graph_of(names, entry->node) &&
        (change == WSG_NODE_CREATED || (change == WSG_NODE_CLONED && has_seen_graph_of(names, entry->source))))
        wsg_map_put(&names->seen_graphs, entry->node >> 32);
}

void wsg_node_names_follow(struct wsg_node_names *names, const struct wsg_node_entry *entry, struct wsg_node_name name)
{
    const struct wsg_node_name source = wsg_node_names_get(names, entry->source, UINT64_MAX);
    see_graph(names, entry);
    switch ((enum wsg_node_change)entry->entry.detail) {
    case WSG_NODE_CREATED:
        create(names, entry->node, name, false);
        break;
    case WSG_NODE_CLONED:
        create(names, entry->node, source, true);
        break;
    case WSG_NODE_UPDATED:
        update(names, entry->node, source, entry->entry.time_ns);
        break;
    case WSG_NODE_DESTROYED:
        destroy(names, entry->node, entry->entry.time_ns);
        break;
    }
}

struct aging {
    uint64_t now_ns, memory_ns;
    size_t destroyed;
};

static bool is_stale(uint64_t id, void *value, void *context)
{
    (void)id;
    struct node *node = value;
    struct aging *aging = context;
    bool stale = node->destroyed_ns && node->destroyed_ns + aging->memory_ns < aging->now_ns;
    if (stale)
        free(node->history);
    aging->destroyed += node->destroyed_ns && !stale;
    return stale;
}

void wsg_node_names_age(struct wsg_node_names *names, uint64_t now_ns, uint64_t owed_since_ns)
{
    if (!names->destroyed)
        return;
    struct aging aging = {names->destroyed > TOO_MANY_DESTROYED ? now_ns : owed_since_ns,
                          names->destroyed > MANY_DESTROYED ? SHORT_MEMORY_NS : MEMORY_NS, 0};
    wsg_map_remove_if(&names->nodes, is_stale, &aging);
    names->destroyed = aging.destroyed;
}

static void keep_name(const struct wsg_node_name *name, struct wsg_dictionary *dictionary)
{
    wsg_dictionary_keep_path(dictionary, name->region);
    wsg_origin_keep_names(&name->origin, dictionary);
}

void wsg_node_names_keep_names(const struct wsg_node_names *names, struct wsg_dictionary *dictionary)
{
    const struct node *node;
    for (size_t cursor = 0; (node = wsg_map_next(&names->nodes, &cursor, NULL));) {
        keep_name(&node->name, dictionary);
        for (size_t i = 0; node->history && i < node->history->count; i++)
            keep_name(&node->history->names[i].name, dictionary);
    }
}
