/*
 * The section `timeline`: the part "timeline/STREAM/GRAIN" for each sheet of a process, and "timeline", which lists
 * them. It answers with a sheet of one process between two times, or with the figures of all for that time.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "export/html/timeline/plan.h"

enum {
    FEW_BOXES = 1500, /* so few are quickly drawn, and need no coarser sheet */
    LEAST_CELLS = 1024,
    ANSWER_ROOM = 250000,
    ANSWER_KERNELS = 200,
};

static int write_sheet(struct wsg_html *page, size_t stream, const struct wsg_board *board, enum wsg_layer layer)
{
    const uint64_t grain_ns = layer == WSG_SUMMARY ? UINT64_C(1) << board->grain : 0;
    FILE *out = wsg_html_part(page, "timeline/%zu/%" PRIu64, stream, grain_ns);
    if (!out)
        return -ENOMEM;
    const int result = wsg_board_write_sheet(board, layer, out);
    fclose(out);
    return result;
}

/* The detail, and summaries that each have at most a third of the boxes of the one before. */
static int write_sheets(struct wsg_html *page, size_t stream, struct wsg_board *board, FILE *index)
{
    struct wsg_interval windows[WSG_MOST_FOCI];
    const size_t count = wsg_board_windows(board, windows);
    const bool whole = count == 1 && windows->start_ns == board->time.start_ns && windows->end_ns == board->time.end_ns;
    fputs(",\"windows\":[", index);
    for (size_t i = 0; i < count; i++)
        fprintf(index, "%s[%" PRIu64 ",%" PRIu64 "]", i ? "," : "", windows[i].start_ns, windows[i].end_ns);
    fputs("],\"grains\":[", index);
    int result = write_sheet(page, stream, board, WSG_DETAIL_LAYER);
    const char *comma = "";
    const uint64_t length_ns = board->time.end_ns - board->time.start_ns;
    for (size_t last = whole ? board->boxes[WSG_DETAIL_LAYER] : SIZE_MAX; result == 0 && last > FEW_BOXES;) {
        if (board->grain && board->boxes[WSG_SUMMARY] <= last / 3) {
            last = board->boxes[WSG_SUMMARY];
            result = write_sheet(page, stream, board, WSG_SUMMARY);
            fprintf(index, "%s%" PRIu64, comma, UINT64_C(1) << board->grain);
            comma = ",";
        }
        if ((last != SIZE_MAX && length_ns >> board->grain < LEAST_CELLS) || !wsg_board_coarsen(board))
            break;
    }
    putc(']', index);
    return result;
}

static void describe(FILE *index, const struct wsg_study *study, size_t at, const struct wsg_process_plan *process,
                     const struct wsg_timeline_counts *counts)
{
    const struct wsg_stream *stream = &study->recording->streams[at];
    const uint64_t origin_ns = study->recording->origin_ns;
    const struct wsg_text name = wsg_names_process(study->names, at);
    fprintf(index,
            "{\"stream\":%zu,\"rank\":%" PRId64 ",\"pid\":%" PRIu64
            ",\"telemetry\":%s,\"featured\":%s,\"first\":%" PRIu64 ",\"last\":%" PRIu64 ",\"undrawn\":%" PRIu64
            ",\"name\":",
            at, stream->rank, stream->pid, stream->launcher ? "true" : "false", process->featured ? "true" : "false",
            WSG_MAX(stream->first_ns, origin_ns) - origin_ns, WSG_MAX(stream->last_ns, origin_ns) - origin_ns,
            counts->untimed_work + counts->untimed_others + counts->crowded);
    wsg_text_write_json(index, name.bytes, name.length);
    fputs(",\"host\":", index);
    wsg_text_write_json(index, stream->host, strlen(stream->host));
    fputs(",\"slowest\":[", index);
    for (size_t i = 0; i < WSG_SLOWEST_STEPS && process->slowest[i].end_ns; i++)
        fprintf(index, "%s[%" PRIu64 ",%" PRIu64 "]", i ? "," : "", process->slowest[i].start_ns,
                process->slowest[i].end_ns);
    fputs("],\"rows\":", index);
}

static int fill(struct wsg_board *board, struct wsg_timeline_plan *plan, const struct wsg_study *study, size_t stream,
                FILE *out, struct wsg_timeline_counts *counts, struct wsg_error *error)
{
    const int result = wsg_board_gather(board, study, stream, out, counts, error);
    return result < 0 ? result : wsg_timeline_add_marks(plan, study, stream, board, error);
}

static int write_processes(struct wsg_timeline_plan *plan, struct wsg_html *page, FILE *index, struct wsg_error *error)
{
    const char *comma = "";
    int result = 0;
    for (size_t stream = 0; stream < plan->process_count && result == 0; stream++) {
        if (!plan->processes[stream].shown)
            continue;
        struct wsg_board board = wsg_timeline_board(plan, page, stream);
        struct wsg_timeline_counts counts;
        result = fill(&board, plan, &page->study, stream, page->out, &counts, error);
        if (result == 0 && board.row_count) {
            fputs(comma, index);
            comma = ",";
            describe(index, &page->study, stream, &plan->processes[stream], &counts);
            wsg_board_write_rows(&board, index);
            result = write_sheets(page, stream, &board, index);
            putc('}', index);
        }
        wsg_board_free(&board);
    }
    return result;
}

static int write_timeline(void *state, struct wsg_html *page, struct wsg_error *error)
{
    struct wsg_timeline_plan *plan = state;
    const struct wsg_filter *filter = page->study.filter;
    int result = wsg_timeline_plan(plan, page, error);
    char *text = NULL;
    size_t length = 0;
    FILE *index = result == 0 ? open_memstream(&text, &length) : NULL;
    if (!index)
        return result < 0 ? result : -ENOMEM;
    fprintf(index,
            "{\"time\":[%" PRIu64 ",%" PRIu64 "],\"opening\":[%" PRIu64 ",%" PRIu64
            "],\"sifted\":%s,\"thinned\":%s,\"processes\":[",
            plan->time.start_ns, plan->time.end_ns, plan->opening.start_ns, plan->opening.end_ns,
            filter->names || filter->regions ? "true" : "false",
            wsg_has_estimates(page->study.recording, filter) ? "true" : "false");
    result = write_processes(plan, page, index, error);
    fputs("]}", index);
    const bool listed = !ferror(index);
    FILE *out = fclose(index) == 0 && listed && result == 0 ? wsg_html_part(page, "timeline") : NULL;
    if (out) {
        fwrite(text, 1, length, out);
        fclose(out);
    }
    free(text);
    return result < 0 || out ? result : -ENOMEM;
}

/* The tables `summary` and `kernels`, as `report --from --to` gives them. */
static int answer_figures(struct wsg_study *study, FILE *out, struct wsg_error *error)
{
    const struct wsg_analysis *const analyses[] = {&wsg_summary_analysis, &wsg_kernels_analysis};
    struct wsg_table tables[WSG_COUNT_OF(analyses)] = {0};
    study->top_rows = ANSWER_KERNELS;
    int result = wsg_analyse(study, analyses, WSG_COUNT_OF(analyses), tables, error);
    for (size_t i = 0; i < WSG_COUNT_OF(analyses); i++) {
        putc(i ? ',' : '[', out);
        result = result < 0 ? result : wsg_html_write_table(out, &tables[i], 0);
        wsg_table_free(&tables[i]);
    }
    putc(']', out);
    return result;
}

static int answer(void *state, struct wsg_html *page, const struct wsg_html_request *request, FILE *out,
                  struct wsg_error *error)
{
    struct wsg_timeline_plan *plan = state;
    struct wsg_board board = {.room = {[WSG_SUMMARY] = ANSWER_ROOM}};
    int result = wsg_html_number(request, "from", plan->time.end_ns, &board.time.start_ns, error);
    if (result == 0)
        result = wsg_html_number(request, "to", plan->time.end_ns, &board.time.end_ns, error);
    if (result < 0)
        return result;
    if (board.time.start_ns < plan->time.start_ns || board.time.start_ns >= board.time.end_ns)
        return wsg_error_set(error, EINVAL, "'from' must be at least %" PRIu64 " and below 'to'", plan->time.start_ns);
    struct wsg_study study = page->study;
    struct wsg_filter filter = *study.filter;
    filter.active = filter.timed = true;
    filter.from_ns = board.time.start_ns ? study.recording->origin_ns + board.time.start_ns : 0;
    filter.to_ns = study.recording->origin_ns + board.time.end_ns;
    study.filter = &filter;
    if (!request->argument(request->context, "stream"))
        return answer_figures(&study, out, error);
    uint64_t stream;
    struct wsg_timeline_counts counts;
    result = wsg_html_number(request, "stream", WSG_MAX(plan->process_count, 1) - 1, &stream, error);
    if (result == 0 && !plan->processes[stream].shown)
        return wsg_error_set(error, EINVAL, "the page does not show stream %" PRIu64, stream);
    if (result == 0)
        result = fill(&board, plan, &study, stream, out, &counts, error);
    if (result == 0)
        result = wsg_board_write_sheet(&board, WSG_SUMMARY, out);
    wsg_board_free(&board);
    return result;
}

static void release(void *state)
{
    wsg_timeline_plan_free(state);
}

const struct wsg_section wsg_timeline_section = {.name = "timeline",
                                                 .state_bytes = sizeof(struct wsg_timeline_plan),
                                                 .write = write_timeline,
                                                 .answer = answer,
                                                 .release = release};
