/* The region path and the origin of each graph node, carried through cloning, instantiation and updates. */
#ifndef WSG_AGENT_NODE_NAMES_H
#define WSG_AGENT_NODE_NAMES_H

#include "agent/origins.h"
#include "nvidia/tracer.h"

struct wsg_node_name {
    uint64_t region;
    struct wsg_origin origin;
};

struct wsg_node_names {
    struct wsg_map seen_graphs; /* whose capture was followed, while strangers are expected */
    struct wsg_map nodes;       /* named ones only */
    size_t destroyed;           /* but kept, since their records may still come */
};

void wsg_node_names_init(struct wsg_node_names *names);

/* Takes a NODE entry. `name` is where its thread stood. */
void wsg_node_names_follow(struct wsg_node_names *names, const struct wsg_node_entry *entry, struct wsg_node_name name);

/* Gives a node another region for the replays launched from `time_ns` on. */
void wsg_node_names_set(struct wsg_node_names *names, uint64_t id, uint64_t region, uint64_t time_ns);

/* The node's name in a replay launched at `time_ns`, or zeroes. */
struct wsg_node_name wsg_node_names_get(const struct wsg_node_names *names, uint64_t id, uint64_t time_ns);

/* Forgets nodes that were destroyed long enough before `owed_since_ns`, or before now if there are too many. */
void wsg_node_names_age(struct wsg_node_names *names, uint64_t now_ns, uint64_t owed_since_ns);

void wsg_node_names_keep_names(const struct wsg_node_names *names, struct wsg_dictionary *dictionary);

/* Before a late attach, on any thread: graphs may exist whose capture was not followed. The text must last. */
void wsg_node_names_expect_strangers(const char *warning);

/* For a node that has run. Gives that warning, once, if it is of such a graph. */
void wsg_node_names_check(const struct wsg_node_names *names, uint64_t id);

#endif
