/* The page's document, and the calls to its sections. */
#include "export/html/html.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "export/html/assets.h"
#include "export/html/base64.h"

#define LIST_SECTION(name) &wsg_##name##_section,
static const struct wsg_section *const sections[WSG_SECTION_COUNT] = {WSG_EACH_SECTION(LIST_SECTION)};

/* Only our own script and style apply, no string can become markup, and only a served page may ask for anything. */
static void write_policy(FILE *out, bool served)
{
    fputs("<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; script-src 'sha256-", out);
    wsg_write_base64(out, wsg_page_script.sha256, sizeof wsg_page_script.sha256);
    fputs("'; style-src 'sha256-", out);
    wsg_write_base64(out, wsg_page_style.sha256, sizeof wsg_page_style.sha256);
    fprintf(out,
            "'; img-src data:; connect-src %s; base-uri 'none'; form-action 'none'; "
            "require-trusted-types-for 'script'; trusted-types 'none'\">\n",
            served ? "'self'" : "'none'");
}

static void write_head(FILE *out, bool served)
{
    fprintf(out, "<!doctype html>\n<html lang=\"en\"%s>\n<head>\n<meta charset=\"utf-8\">\n",
            served ? " data-served" : "");
    write_policy(out, served);
    fprintf(out,
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta name=\"referrer\" content=\"no-referrer\">\n"
            "<meta name=\"generator\" content=\"Warpsight " WSG_VERSION "\">\n"
            "<title>Warpsight</title>\n<link rel=\"icon\" href=\"data:,\">\n"
            "<style>%s</style>\n<script>%s</script>\n</head>\n<body>\n"
            "<noscript>This Warpsight profile needs JavaScript. It loads nothing from the network.</noscript>\n",
            wsg_page_style.text, wsg_page_script.text);
}

static int write_section(struct wsg_html *page, size_t index, struct wsg_error *error)
{
    page->states[index] = calloc(1, sections[index]->state_bytes + 1);
    return page->states[index] ? sections[index]->write(page->states[index], page, error) : -ENOMEM;
}

int wsg_html_write(struct wsg_html *page, FILE *out, struct wsg_error *error)
{
    struct wsg_study study = page->study;
    study.top_rows = WSG_HTML_TABLE_ROWS;
    int result = wsg_analyse(&study, wsg_analyses, WSG_ANALYSIS_COUNT, page->tables, error);
    page->out = out;
    if (result == 0)
        write_head(out, page->served);
    for (size_t i = 0; i < WSG_SECTION_COUNT && result == 0; i++)
        result = write_section(page, i, error);
    if (result == 0) /* The script takes a page without this for one that was cut short. */
        fputs("<template id=\"end\"></template>\n</body>\n</html>\n", out);
    page->out = NULL;
    if (result == -ENOMEM)
        return wsg_error_set(error, ENOMEM, "out of memory for the page; show a part of the run, with --from and --to");
    return result;
}

int wsg_html_answer(struct wsg_html *page, const char *section, const struct wsg_html_request *request, FILE *out,
                    struct wsg_error *error)
{
    for (size_t i = 0; i < WSG_SECTION_COUNT; i++) {
        if (strcmp(sections[i]->name, section) != 0 || !sections[i]->answer)
            continue;
        const int result = sections[i]->answer(page->states[i], page, request, out, error);
        return result == -ENOMEM ? wsg_error_set(error, ENOMEM, "out of memory; ask for less") : result;
    }
    return wsg_error_set(error, ENOENT, "no section of that name answers requests");
}

void wsg_html_free(struct wsg_html *page)
{
    for (size_t i = 0; i < WSG_SECTION_COUNT; i++) {
        if (page->states[i] && sections[i]->release)
            sections[i]->release(page->states[i]);
        free(page->states[i]);
    }
    for (size_t i = 0; i < WSG_ANALYSIS_COUNT; i++)
        wsg_table_free(&page->tables[i]);
}

int wsg_html_number(const struct wsg_html_request *request, const char *key, uint64_t most, uint64_t *number,
                    struct wsg_error *error)
{
    const char *text = request->argument(request->context, key);
    const size_t digits = text ? strspn(text, "0123456789") : 0;
    *number = digits ? strtoull(text, NULL, 10) : 0;
    if (digits == 0 || digits > 19 || text[digits] || *number > most)
        return wsg_error_set(error, EINVAL, "'%s' must be a whole number from 0 to %" PRIu64, key, most);
    return 0;
}
