#include "format/carryover.h"

#include <stdlib.h>
#include <string.h>

void wsg_carryover_keep_fact(struct wsg_carryover *carryover, const char *key, const char *value)
{
    size_t index = 0;
    while (index < carryover->fact_count && strcmp(carryover->facts[index].key, key) != 0)
        index++;
    char *copy = index < WSG_CARRIED_FACTS ? strdup(value) : NULL;
    if (!copy)
        return;
    struct wsg_carried_fact *fact = &carryover->facts[index];
    if (index == carryover->fact_count && !(fact->key = strdup(key))) {
        free(copy);
        return;
    }
    carryover->fact_count += index == carryover->fact_count;
    free(fact->value);
    fact->value = copy;
}

void wsg_carryover_keep_note(struct wsg_carryover *carryover, uint64_t time_ns, unsigned level, const char *text)
{
    for (size_t i = 0; i < carryover->note_count; i++)
        if (strcmp(carryover->notes[i].text, text) == 0)
            return;
    char *copy = carryover->note_count < WSG_CARRIED_NOTES ? strdup(text) : NULL;
    if (copy)
        carryover->notes[carryover->note_count++] = (struct wsg_carried_note){time_ns, level, copy};
}

void wsg_carryover_free(struct wsg_carryover *carryover)
{
    for (size_t i = 0; i < carryover->fact_count; i++) {
        free(carryover->facts[i].key);
        free(carryover->facts[i].value);
    }
    for (size_t i = 0; i < carryover->note_count; i++)
        free(carryover->notes[i].text);
    *carryover = (struct wsg_carryover){0};
}
