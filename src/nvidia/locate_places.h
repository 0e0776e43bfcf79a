/* Where NVIDIA's libraries are: mapped into this process, or in the folders of toolkits and packages. */
#ifndef WSG_NVIDIA_LOCATE_PLACES_H
#define WSG_NVIDIA_LOCATE_PLACES_H

#include <stddef.h>

/* Distinct paths, in the order in which they were added. All zeroes is an empty list. */
struct wsg_places {
    struct wsg_place {
        char *path;
        const char *origin; /* why it is in the list, in a few words */
    } * items;
    size_t count;
    size_t capacity;
};

/* Adds the shared libraries that this process has loaded. */
void wsg_places_add_mapped(struct wsg_places *places);

/* Adds the CUPTI files that belong to the same toolkit or environment as the library at `path`. */
void wsg_places_add_beside(struct wsg_places *places, const char *path, const char *origin);

/* Adds the CUPTI files in the usual places, those that the user or the program points to first. */
void wsg_places_add_usual(struct wsg_places *places, const struct wsg_places *mapped);

void wsg_places_free(struct wsg_places *places);

#endif
