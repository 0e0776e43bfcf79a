#include "base/nearest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"

enum { LONGEST_COMPARED = 128 };

/* Levenshtein's, without regard to case. */
static size_t distance(const char *a, const char *b)
{
    size_t row[LONGEST_COMPARED + 1], a_length = strnlen(a, LONGEST_COMPARED), b_length = strnlen(b, LONGEST_COMPARED);
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_length; j++) {
            size_t changed = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = WSG_MIN(changed, WSG_MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

void wsg_nearest_offer(struct wsg_nearest *nearest, const char *name)
{
    size_t apart = distance(nearest->wanted, name), place = 0;
    for (; place < WSG_NEAREST_NAMES && nearest->names[place] && nearest->distances[place] <= apart; place++)
        if (strcmp(nearest->names[place], name) == 0)
            return;
    if (place == WSG_NEAREST_NAMES)
        return;
    for (size_t i = WSG_NEAREST_NAMES - 1; i > place; i--) {
        nearest->names[i] = nearest->names[i - 1];
        nearest->distances[i] = nearest->distances[i - 1];
    }
    nearest->names[place] = name;
    nearest->distances[place] = apart;
}

void wsg_nearest_join(const struct wsg_nearest *nearest, char out[WSG_NEAREST_TEXT_BYTES])
{
    out[0] = '\0';
    for (size_t i = 0; i < WSG_NEAREST_NAMES && nearest->names[i]; i++) {
        size_t used = strlen(out);
        snprintf(out + used, WSG_NEAREST_TEXT_BYTES - used, "%s%s", i ? ", " : "", nearest->names[i]);
    }
}
