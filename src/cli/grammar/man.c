/* A verb's table as a man page. */
#include <ctype.h>
#include <string.h>

#include "cli/grammar/kinds.h"
#include "cli/grammar/pages.h"

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define OPTION_LETTERS "-abcdefghijklmnopqrstuvwxyz" CAPITALS

enum { SOURCE_WIDTH = 45, ENTRY_INDENT = 12 };

/* Text that is typed must come out in ASCII, which troff would make typographic. */
static int write_escaped(FILE *out, const char *text, size_t length)
{
    static const char *const escapes[128] = {['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
                                             ['`'] = "\\(ga", ['^'] = "\\(ha", ['~'] = "\\(ti"};
    int bytes = 0;
    for (const unsigned char *at = (const unsigned char *)text; length-- > 0; at++) {
        const char *escape = *at < WSG_COUNT_OF(escapes) ? escapes[*at] : NULL;
        bytes += escape ? fprintf(out, "%s", escape) : fprintf(out, "%c", *at);
    }
    return bytes;
}

static int write_in_font(FILE *out, char font, const char *text, size_t length)
{
    int bytes = fprintf(out, "\\f%c", font);
    bytes += write_escaped(out, text, length);
    return bytes + fprintf(out, "\\fR");
}

static bool has_word(const char *text, const char *word, size_t length)
{
    for (const char *at = text; at && *(at += strcspn(at, CAPITALS)); at += strspn(at, CAPITALS))
        if (strspn(at, CAPITALS) == length && strncmp(at, word, length) == 0)
            return true;
    return false;
}

/* Whether the word stands for a value, as FILE does and GPU does not. */
static bool is_placeholder(const struct wsg_verb *verb, const char *word, size_t length)
{
    const struct wsg_option *option;
    for (size_t i = 0; (option = wsg_verb_option(verb, i, NULL)); i++)
        if (has_word(option->value, word, length))
            return true;
    return has_word(verb->synopsis, word, length);
}

/* Up to the end of the line, with options and quoted commands in bold and placeholders in italics. */
static void write_line(FILE *out, const struct wsg_verb *verb, const char *text, bool fill)
{
    int column = 0;
    for (const char *at = text; *at && *at != '\n';) {
        const bool starts_word = at == text || !(isalnum((unsigned char)at[-1]) || strchr("-_", at[-1]));
        const size_t capitals = strspn(at, CAPITALS), option = *at == '-' ? strspn(at, OPTION_LETTERS) : 0;
        size_t length = 1;
        if (column == 0 && *at == '.')
            column += fprintf(out, "\\&");
        if (fill && *at == ' ' && at > text && (column > SOURCE_WIDTH || at[-1] == '.' || at[1] == '\'')) {
            fputc('\n', out);
            column = 0;
        } else if (strncmp(at, "'warpsight", strlen("'warpsight")) == 0) {
            length = strcspn(at + 1, "'");
            column += write_in_font(out, 'B', at + 1, length);
            length += 1 + (at[1 + length] == '\'');
        } else if (starts_word && option > 1 && (at[1] == '-' || option == 2)) {
            column += write_in_font(out, 'B', at, length = option);
        } else if (starts_word && capitals && !isalnum((unsigned char)at[capitals]) && at[capitals] != '_' &&
                   is_placeholder(verb, at, capitals)) {
            column += write_in_font(out, 'I', at, length = capitals);
        } else {
            column += *at == '-' && !starts_word ? fprintf(out, "-") : write_escaped(out, at, 1);
        }
        at += length;
    }
    fputc('\n', out);
}

static const char *next_line(const char *text)
{
    text += strcspn(text, "\n");
    return text + (*text == '\n');
}

static void write_heading(FILE *out, const char *title)
{
    fputs(".SH ", out);
    for (; *title; title++)
        fputc(toupper((unsigned char)*title), out);
    fputc('\n', out);
}

static void write_head(FILE *out, const struct wsg_verb *verb)
{
    const char *name = verb->name ? verb->name : "";
    fprintf(out, ".TH WARPSIGHT%s", *name ? "-" : "");
    for (const char *at = name; *at; at++)
        fputc(toupper((unsigned char)*at), out);
    fputs(" 1 " WSG_VERSION_DATE " \"Warpsight " WSG_VERSION "\" \"Warpsight Manual\"\n", out);
    /* Neither hyphens nor padding go into a command that is to be copied. */
    fputs(".nr HY 0\n.ds AD l\n.nh\n.ad l\n", out);
    fprintf(out, ".SH NAME\nwarpsight%s%s \\- ", *name ? "\\-" : "", name);
    write_line(out, &wsg_program, verb->summary, true);
    write_heading(out, "Synopsis");
    for (const char *form = verb->synopsis; *form; form = next_line(form)) {
        fprintf(out, "%s.B warpsight%s%s\n", form == verb->synopsis ? "" : ".br\n", *name ? " " : "", name);
        write_line(out, verb, form, false);
    }
}

static void write_paragraphs(FILE *out, const struct wsg_verb *verb, const char *text, bool first)
{
    for (const char *at = text; at && *at; at = next_line(at)) {
        fputs(first && at == text ? "" : ".PP\n", out);
        write_line(out, verb, at, true);
    }
}

static void write_entry(FILE *out, const struct wsg_verb *verb, const char *term, const char *text)
{
    fprintf(out, ".TP %d\n", ENTRY_INDENT);
    write_in_font(out, 'B', term, strlen(term));
    fputc('\n', out);
    write_line(out, verb, text, true);
}

static void write_entries(FILE *out, const struct wsg_verb *verb, const char *title, const struct wsg_entry *entries)
{
    if (entries)
        write_heading(out, title);
    for (const struct wsg_entry *entry = entries; entry && entry->term; entry++)
        write_entry(out, verb, entry->term, entry->text);
}

static void write_option(FILE *out, const struct wsg_verb *verb, const struct wsg_option *option)
{
    fputs(".TP\n", out);
    write_line(out, verb, wsg_option_form(verb, option).text, false);
    write_line(out, verb, wsg_option_help(option).text, true);
}

static void write_options(FILE *out, const struct wsg_verb *verb)
{
    write_heading(out, "Options");
    write_option(out, verb, &wsg_help_option);
    const struct wsg_option *option;
    for (size_t i = 0; (option = wsg_verb_option(verb, i, NULL)) != &wsg_help_option; i++) {
        const char *title = wsg_verb_group_at(verb, i);
        if (title && strcmp(title, "Options") != 0)
            fprintf(out, ".SS %s\n", title);
        write_option(out, verb, option);
    }
}

static void write_examples(FILE *out, const struct wsg_verb *verb)
{
    write_heading(out, "Examples");
    for (const struct wsg_entry *example = verb->examples; example->term; example++) {
        write_paragraphs(out, verb, example->text, example == verb->examples);
        fputs(".IP \"\" 4\n", out);
        write_in_font(out, 'B', example->term, strlen(example->term));
        fputc('\n', out);
    }
}

static void write_references(FILE *out, const struct wsg_verb *verb)
{
    write_heading(out, "See also");
    if (verb->name)
        fprintf(out, ".BR warpsight (1)%s\n", verb->related ? "," : "");
    for (const struct wsg_verb *const *other = wsg_verbs; !verb->name && *other; other++)
        fprintf(out, ".BR warpsight\\-%s (1)%s\n", (*other)->name, other[1] ? "," : "");
    for (const char *at = verb->related; at && *at; at += *at == ' ') {
        const int length = (int)strcspn(at, " ");
        fprintf(out, ".BR warpsight\\-%.*s (1)%s\n", length, at, at[length] ? "," : "");
        at += length;
    }
    fputs(".PP\nIn the manual that comes with Warpsight's source:\n", out);
    write_line(out, verb, verb->manual, true);
}

void wsg_write_man_page(FILE *out, const struct wsg_verb *verb)
{
    write_head(out, verb);
    write_heading(out, "Description");
    write_paragraphs(out, verb, verb->description, true);
    write_paragraphs(out, verb, verb->details, false);
    write_options(out, verb);
    if (verb->listing)
        write_heading(out, verb->listing_title);
    for (size_t i = 0; verb->listing && verb->listing->choice(i); i++)
        write_entry(out, verb, verb->listing->choice(i), verb->listing->about(i));
    write_entries(out, verb, "Exit status", wsg_verb_statuses(verb));
    write_entries(out, verb, "Environment", verb->environment);
    write_examples(out, verb);
    write_references(out, verb);
}
