/* The one page that shows a whole run. Sections compute its data, in named parts, and the modules of web/ draw them. */
#ifndef WSG_EXPORT_HTML_HTML_H
#define WSG_EXPORT_HTML_HTML_H

#include <stdio.h>

#include "analysis/analysis.h"

/* A new section is a file that defines wsg_NAME_section, and a line here. */
/* clang-format off */
#define WSG_EACH_SECTION(X) \
    X(run)                  \
    X(flames)               \
    X(source)               \
    X(memory)               \
    X(ranks)                \
    X(diff)                 \
    X(timeline)             \
    X(steady)               \
    X(histograms)           \
    X(tables)
/* clang-format on */

#define WSG_NUMBER_SECTION(name) WSG_SECTION_##name,
enum { WSG_EACH_SECTION(WSG_NUMBER_SECTION) WSG_SECTION_COUNT };

enum { WSG_HTML_TABLE_ROWS = 100000 };

/* Set the first group and leave the rest zero. */
struct wsg_html {
    struct wsg_study study;
    const char *const *paths; /* the recordings as the user named them */
    size_t path_count;
    const struct wsg_study *baseline; /* the run to compare with; NULL for none */
    const char *baseline_path;
    bool served; /* by `view`, so the page can ask for more */

    /* For sections: every table of the report, by WSG_ANALYSIS_name, with at most WSG_HTML_TABLE_ROWS rows. */
    struct wsg_table tables[WSG_ANALYSIS_COUNT];

    FILE *out;
    void *states[WSG_SECTION_COUNT];
};

/* What a served page asks with `ask(section, {key: value})`. It may come from anyone who has the token. */
struct wsg_html_request {
    const char *(*argument)(void *context, const char *key); /* NULL if it is not given */
    void *context;
};

struct wsg_section {
    const char *name;
    size_t state_bytes; /* zeroed at first, and kept until the page is freed */
    /* Writes its parts, or none if it has nothing to show. A bare -ENOMEM needs no message. */
    int (*write)(void *state, struct wsg_html *page, struct wsg_error *error);
    /* Optional. Writes the answer as it is, uncompressed. -EINVAL is the asker's fault. One is answered at a time. */
    int (*answer)(void *state, struct wsg_html *page, const struct wsg_html_request *request, FILE *out,
                  struct wsg_error *error);
    void (*release)(void *state); /* optional; called whatever failed */
};

#define WSG_DECLARE_SECTION(name) extern const struct wsg_section wsg_##name##_section;
WSG_EACH_SECTION(WSG_DECLARE_SECTION)

/* Leaves write errors for the caller to find with ferror. */
int wsg_html_write(struct wsg_html *page, FILE *out, struct wsg_error *error);

/* After wsg_html_write. -ENOENT if no section of that name answers. */
int wsg_html_answer(struct wsg_html *page, const char *section, const struct wsg_html_request *request, FILE *out,
                    struct wsg_error *error);

void wsg_html_free(struct wsg_html *page);

/* For sections */

/*
 * Starts a part, which the page opens when it needs it, with `json(name)` or `bytes(name)`. What is written to the
 * stream is compressed into the page, and fclose ends the part. One is open at a time. The name is ours, never a
 * user's: letters, digits and "/_-". NULL when memory runs out.
 */
__attribute__((format(printf, 2, 3))) FILE *wsg_html_part(struct wsg_html *page, const char *name_format, ...);

/*
 * A table as one JSON value, for `new Table(value)`, with at most `limit` rows unless that is 0. JavaScript's numbers
 * are exact below 2^53 only, so give times from the recording's origin; larger integers are written as strings.
 * Returns 0 or -ENOMEM.
 */
int wsg_html_write_table(FILE *out, const struct wsg_table *table, size_t limit);

/* A part that is one table, for `table(name)`. Returns 0 or -ENOMEM. */
int wsg_html_table_part(struct wsg_html *page, const char *name, const struct wsg_table *table, size_t limit);

/* Reads an argument that is a whole number from 0 to `most`; -EINVAL if it is missing or anything else. */
int wsg_html_number(const struct wsg_html_request *request, const char *key, uint64_t most, uint64_t *number,
                    struct wsg_error *error);

#endif
