/* What a stream has said that still holds, and that each of its segments must therefore say again. */
#ifndef WSG_FORMAT_CARRYOVER_H
#define WSG_FORMAT_CARRYOVER_H

#include "format/events.h"

enum { WSG_CARRIED_FACTS = 64, WSG_CARRIED_NOTES = 32 };

/* All zeroes is empty. What does not fit, or finds no memory, is not carried. */
struct wsg_carryover {
    struct wsg_carried_fact {
        char *key, *value;
    } facts[WSG_CARRIED_FACTS];
    struct wsg_carried_note {
        uint64_t time_ns;
        unsigned level;
        char *text;
    } notes[WSG_CARRIED_NOTES];
    size_t fact_count, note_count;
    uint64_t edge[WSG_WINDOW_COLUMNS]; /* the last row of a window */
};

void wsg_carryover_keep_fact(struct wsg_carryover *carryover, const char *key, const char *value);

/* Of equal texts, the first is kept. */
void wsg_carryover_keep_note(struct wsg_carryover *carryover, uint64_t time_ns, unsigned level, const char *text);

void wsg_carryover_free(struct wsg_carryover *carryover);

#endif
