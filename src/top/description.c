/* ncurses reads a compiled entry, as term(5) lays it out, from TERMINFO when that begins with "hex:". */
#include "top/description.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"

#include <curses.h>
#include <term.h>

#define NAME "warpsight"
#define CSI "\033["

/* What every terminal emulator of today understands. */
static const struct capability {
    const char *name, *text;
} capabilities[] = {
    {"cr", "\r"},
    {"clear", CSI "H" CSI "2J"},
    {"cup", CSI "%i%p1%d;%p2%dH"},
    {"el", CSI "K"},
    {"ed", CSI "J"},
    {"civis", CSI "?25l"},
    {"cnorm", CSI "?25h"},
    {"smcup", CSI "?1049h"},
    {"rmcup", CSI "?1049l"},
    {"sgr0", CSI "m"},
    {"bold", CSI "1m"},
    {"dim", CSI "2m"},
    {"rev", CSI "7m"},
    {"setaf", CSI "3%p1%dm"},
    {"setab", CSI "4%p1%dm"},
    {"op", CSI "39;49m"},
    {"smam", CSI "?7h"},
    {"rmam", CSI "?7l"},
    {"kcuu1", CSI "A"},
    {"kcud1", CSI "B"},
    {"khome", CSI "H"},
    {"kpp", CSI "5~"},
    {"knp", CSI "6~"},
};

enum { MAGIC = 0432, FLAGS = 16, NUMBERS = 16, TEXTS = 400, ABSENT = -1 };
_Static_assert((sizeof NAME + FLAGS) % 2 == 0, "the numbers begin at an even offset");

static char *put_byte(char *out, unsigned byte)
{
    return out + snprintf(out, 3, "%02X", byte & 0xFFU);
}

static char *put_short(char *out, int value)
{
    return put_byte(put_byte(out, (unsigned)value), (unsigned)value >> 8);
}

static char *put_text(char *out, const char *text)
{
    do
        out = put_byte(out, (unsigned char)*text);
    while (*text++);
    return out;
}

/* Where that capability's text lies among the others; with no name, where they end. */
static int offset_of(const char *name)
{
    size_t offset = 0;
    for (size_t i = 0; i < WSG_COUNT_OF(capabilities); offset += strlen(capabilities[i++].text) + 1)
        if (name && strcmp(capabilities[i].name, name) == 0)
            return (int)offset;
    return name ? ABSENT : (int)offset;
}

static void describe(char *out)
{
    const int header[] = {MAGIC, sizeof NAME, FLAGS, NUMBERS, TEXTS, offset_of(NULL)};
    for (size_t i = 0; i < WSG_COUNT_OF(header); i++)
        out = put_short(out, header[i]);
    out = put_text(out, NAME);
    for (size_t i = 0; i < FLAGS; i++)
        out = put_byte(out, strcmp(boolnames[i], "am") == 0 || strcmp(boolnames[i], "xenl") == 0);
    for (size_t i = 0; i < NUMBERS; i++)
        out = put_short(out, strcmp(numnames[i], "colors") == 0 ? 8 : strcmp(numnames[i], "pairs") == 0 ? 64 : ABSENT);
    for (size_t i = 0; i < TEXTS; i++)
        out = put_short(out, offset_of(strnames[i]));
    for (size_t i = 0; i < WSG_COUNT_OF(capabilities); i++)
        out = put_text(out, capabilities[i].text);
}

const char *wsg_description_choose(const char *type)
{
    int status;
    if (type && setupterm(type, STDOUT_FILENO, &status) == OK) {
        const bool can_draw = tigetstr("cup") != NULL;
        del_curterm(cur_term);
        if (can_draw)
            return type;
    }
    char entry[4096] = "hex:";
    describe(entry + strlen(entry));
    setenv("TERMINFO", entry, 1);
    return NAME;
}
