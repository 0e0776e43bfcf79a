/* The stages of an inquiry, for the table `findings`. Those that return an int give 0 or a negative errno. */
#ifndef WSG_ANALYSIS_INQUIRY_INQUIRY_H
#define WSG_ANALYSIS_INQUIRY_INQUIRY_H

#include "analysis/finding.h"

/* Sets `framework`, `amd` and `imported`. */
void wsg_inquiry_recognise(struct wsg_inquiry *inquiry);

/* Where the steady steps of one process begin on the host, in order. */
struct wsg_openings {
    uint64_t *starts_ns;
    size_t count, capacity, next;
};

/* A brief study of at least twice as much work reads about this much of it. */
enum { WSG_BRIEF_ROWS = 1 << 18 };

/* Fills `steady` and `sampled`, and `openings` by stream. */
int wsg_inquiry_find_steady(struct wsg_inquiry *inquiry, struct wsg_openings *openings, struct wsg_error *error);

/* Shows the steady work to the searches, and fills `seen_ns`. */
int wsg_inquiry_sweep(struct wsg_inquiry *inquiry, struct wsg_openings *openings, struct wsg_search *searches,
                      size_t count, struct wsg_error *error);

int wsg_search_init(struct wsg_search *search, const struct wsg_finding *finding, struct wsg_inquiry *inquiry);
void wsg_search_free(struct wsg_search *search);

/* Whether the claims weigh enough on some GPU. If so, fills the verdict from the worst. */
bool wsg_search_weigh(struct wsg_search *search, struct wsg_verdict *verdict);

/* The remedy for the program's framework, in the words of the GPU's vendor. */
struct wsg_prose wsg_verdict_advice(const struct wsg_inquiry *inquiry, const struct wsg_verdict *verdict);

/* Sets the site, and adds it to the evidence, if the process has stacks and the finding named none. */
void wsg_verdict_add_line(struct wsg_inquiry *inquiry, struct wsg_verdict *verdict);

#endif
