/* The section `run`: what was recorded, what the report says above its tables, and the list of tables. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "analysis/losses.h"
#include "analysis/profile.h"
#include "analysis/warnings.h"
#include "base/text.h"
#include "export/command.h"
#include "export/html/html.h"
#include "export/machine.h"
#include "export/overview_words.h"

static void write_text(FILE *out, const char *lead, const char *text)
{
    fputs(lead, out);
    wsg_text_write_json(out, text ? text : "", text ? strlen(text) : 0);
}

static const char *first_fact(const struct wsg_recording *recording, const char *key)
{
    const char *value = NULL;
    for (size_t i = 0; i < recording->stream_count && !value; i++)
        value = wsg_recording_fact(recording, i, key);
    return value;
}

static void write_words(FILE *out, const struct wsg_html *page)
{
    const struct wsg_recording *recording = page->study.recording;
    const struct wsg_overview_words words = wsg_overview_words(&page->study, page->tables);
    const struct wsg_machine_account machine = wsg_machine_describe(&page->study, &page->tables[WSG_ANALYSIS_counters]);
    struct wsg_pc_remarks samples;
    wsg_profile_remark(page->study.profile, &samples);
    write_text(out, ",\"program\":", words.program);
    write_text(out, ",\"exit\":", words.exit);
    write_text(out, ",\"words\":{\"title\":", words.title);
    write_text(out, ",\"dump\":", words.dump);
    write_text(out, ",\"totals\":", words.totals);
    write_text(out, ",\"caveats\":", words.caveats);
    write_text(out, ",\"counters\":", words.counters);
    write_text(out, ",\"budget\":", wsg_budget_remark(&page->study, true).text);
    write_text(out, ",\"gpus\":", machine.gpus);
    write_text(out, ",\"host\":", machine.host);
    write_text(out, ",\"samples\":", samples.balance);
    write_text(out, ",\"shortfall\":", wsg_recording_complete(recording) ? "" : wsg_shortfall_describe(recording).text);
    putc('}', out);
}

static void write_lists(FILE *out, const struct wsg_html *page)
{
    struct wsg_warnings warnings;
    wsg_warnings_gather(&warnings, page->study.names);
    fputs(",\"warnings\":[", out);
    for (size_t i = 0; i < warnings.count; i++)
        write_text(out, i ? "," : "", warnings.lines[i].text);
    fputs("],\"paths\":[", out);
    for (size_t i = 0; i < page->path_count; i++)
        write_text(out, i ? "," : "", page->paths[i]);
    fputs("],\"tables\":[", out);
    for (size_t i = 0; i < WSG_ANALYSIS_COUNT; i++) {
        fprintf(out, "%s{\"name\":\"%s\",\"rows\":%zu", i ? "," : "", wsg_analyses[i]->name,
                page->tables[i].rows + page->tables[i].rows_left_out);
        write_text(out, ",\"about\":", wsg_analyses[i]->about);
        putc('}', out);
    }
    putc(']', out);
}

static int write_run(void *state, struct wsg_html *page, struct wsg_error *error)
{
    (void)state, (void)error;
    const struct wsg_recording *recording = page->study.recording;
    FILE *out = wsg_html_part(page, "run");
    if (!out)
        return -ENOMEM;
    fprintf(out, "{\"version\":\"" WSG_VERSION "\",\"length_ns\":%" PRIu64 ",\"began_ms\":%" PRIu64 ",\"filtered\":%s",
            recording->last_ns - recording->origin_ns, recording->origin_wall_ns / 1000000,
            page->study.filter->active ? "true" : "false");
    write_text(out, ",\"imported_from\":", first_fact(recording, WSG_FACT_IMPORTED_FROM));
    write_text(out, ",\"report_command\":", wsg_command_for("report", page->paths, page->path_count).text);
    write_words(out, page);
    write_lists(out, page);
    putc('}', out);
    fclose(out);
    return 0;
}

const struct wsg_section wsg_run_section = {.name = "run", .write = write_run};
