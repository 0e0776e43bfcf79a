/* The section `diff`: the baseline as A against this run as B, as the parts "diff/TABLE". web/diff/ reads them. */
#include "analysis/diff.h"

#include "export/html/html.h"

enum { MOST_ROWS = 5000 }; /* of a table; the changes come first */

static int write_diff(void *state, struct wsg_html *page, struct wsg_error *error)
{
    (void)state;
    if (!page->baseline)
        return 0;
    const struct wsg_diff_input inputs[] = {{page->baseline, page->baseline_path, WSG_SIDE_A},
                                            {&page->study, page->path_count ? page->paths[0] : "this run", WSG_SIDE_B}};
    const struct wsg_diff_request request = {inputs, WSG_COUNT_OF(inputs), WSG_USUAL_DRIFT, .limit = -1};
    struct wsg_diff diff;
    int result = wsg_diff_compute(&diff, &request, error);
    for (size_t i = 0; i < WSG_DIFF_TABLES && result == 0; i++) {
        char name[64];
        snprintf(name, sizeof name, "diff/%s", wsg_diff_table_names[i]);
        result = wsg_html_table_part(page, name, &diff.tables[i], page->served ? 0 : MOST_ROWS);
    }
    wsg_diff_free(&diff);
    return result;
}

const struct wsg_section wsg_diff_section = {.name = "diff", .write = write_diff};
