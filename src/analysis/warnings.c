#include "analysis/warnings.h"

#include <string.h>

#include "analysis/losses.h"
#include "base/array.h"

/* The other two lines say that the recording is incomplete, and how many remarks are left out. */
enum { MOST_REMARKS = WSG_MOST_WARNINGS - 2 };

struct remarks {
    struct remark {
        const char *text;
        size_t stream, repeats;
    } shown[MOST_REMARKS];
    size_t count, left_out;
};

/* The ranks of a job tend to say the same thing, which is shown once. */
static void add_remark(struct remarks *remarks, size_t stream, const char *text)
{
    for (size_t i = 0; i < remarks->count; i++) {
        if (strcmp(remarks->shown[i].text, text) == 0) {
            remarks->shown[i].repeats++;
            return;
        }
    }
    if (remarks->count < MOST_REMARKS)
        remarks->shown[remarks->count++] = (struct remark){.text = text, .stream = stream};
    else
        remarks->left_out++;
}

void wsg_warnings_gather(struct wsg_warnings *warnings, struct wsg_names *names)
{
    const struct wsg_recording *recording = names->recording;
    struct remarks remarks = {0};
    struct wsg_sentence losses[MOST_REMARKS / 2];
    for (size_t i = 0; i < recording->loss_count; i++) {
        if (i >= WSG_COUNT_OF(losses)) {
            remarks.left_out++;
            continue;
        }
        losses[i] = wsg_loss_describe(&recording->losses[i]);
        add_remark(&remarks, recording->losses[i].stream, losses[i].text);
    }
    for (size_t i = 0; i < recording->note_count; i++)
        if (recording->notes[i].level != WSG_INFO)
            add_remark(&remarks, recording->notes[i].stream, recording->notes[i].text);

    struct wsg_error *line = warnings->lines;
    if (!wsg_recording_complete(recording))
        wsg_error_set(line++, 0, "the recording is incomplete: %s", wsg_shortfall_describe(recording).text);
    for (const struct remark *remark = remarks.shown; remark < remarks.shown + remarks.count; remark++) {
        const char *process = wsg_names_process(names, remark->stream).bytes;
        if (remark->repeats)
            wsg_error_set(line++, 0, "%s: %s (and %zu more like it)", process, remark->text, remark->repeats);
        else
            wsg_error_set(line++, 0, "%s: %s", process, remark->text);
    }
    if (remarks.left_out)
        wsg_error_set(line++, 0, "and %zu more; 'warpsight report --table notes' lists them all", remarks.left_out);
    warnings->count = (size_t)(line - warnings->lines);
}
