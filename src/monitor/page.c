#include "monitor/page.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

enum { LONGEST_VALUE_BYTES = 200 };

void wsg_labels_add(struct wsg_labels *labels, const char *name, const char *value)
{
    char plain[LONGEST_VALUE_BYTES];
    const size_t length = value ? wsg_text_for_terminal(plain, sizeof plain, value, strlen(value)) : 0;
    if (!length || labels->length + strlen(name) + 2 * length + sizeof ",=\"\"" > sizeof labels->text)
        return;
    char *at = labels->text + labels->length;
    at += sprintf(at, "%s%s=\"", labels->length ? "," : "", name);
    for (size_t i = 0; i < length; i++) {
        if (plain[i] == '"' || plain[i] == '\\')
            *at++ = '\\';
        *at++ = plain[i];
    }
    labels->length = (size_t)(stpcpy(at, "\"") - labels->text);
}

void wsg_page_begin(struct wsg_page *page, const char *name, const char *type, const char *help)
{
    *page = (struct wsg_page){.out = page->out, .type = type, .help = help};
    snprintf(page->name, sizeof page->name, "warpsight_%s", name);
}

void wsg_page_add(struct wsg_page *page, const char *suffix, const struct wsg_labels *labels, double value)
{
    if (isnan(value))
        return;
    if (!page->introduced)
        fprintf(page->out, "# HELP %s %s\n# TYPE %s %s\n", page->name, page->help, page->name, page->type);
    page->introduced = true;
    if (labels && labels->length)
        fprintf(page->out, "%s%s{%s} %.15g\n", page->name, suffix, labels->text, value);
    else
        fprintf(page->out, "%s%s %.15g\n", page->name, suffix, value);
}
