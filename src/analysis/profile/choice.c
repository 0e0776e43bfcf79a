/* Finds the kernel that a user means. */
#include <stdlib.h>

#include "analysis/profile.h"

/* The better come later. */
enum match { NO_MATCH, PART, BARE_NAME, WHOLE_NAME, NUMBER };

/* Whether the word is the name without its template arguments, and with or without its namespaces. */
static bool is_bare_name(const char *word, const char *name)
{
    size_t end = strcspn(name, "<"), length = strlen(word);
    return length <= end && memcmp(name + end - length, word, length) == 0 &&
           (length == end || name[end - length - 1] == ':');
}

static enum match match_of(struct wsg_names *names, uint64_t string, const char *word)
{
    const char *const forms[] = {wsg_strings_get(&names->recording->strings, string).bytes,
                                 wsg_names_demangled(names, string).bytes, wsg_names_short(names, string).bytes};
    enum match best = is_bare_name(word, forms[2]) ? BARE_NAME : NO_MATCH;
    for (size_t i = 0; i < WSG_COUNT_OF(forms); i++) {
        if (strcmp(word, forms[i]) == 0)
            return WHOLE_NAME;
        if (best == NO_MATCH && wsg_text_matches(word, forms[i]))
            best = PART;
    }
    return best;
}

size_t wsg_pc_kernels_choose(const struct wsg_keyed *kernels, struct wsg_names *names, const char *word, bool *chosen)
{
    const size_t number = word[strspn(word, "0123456789")] ? 0 : strtoull(word, NULL, 10);
    enum match best = PART;
    size_t count = 0;
    for (size_t i = 0; i < kernels->count; i++) {
        const struct wsg_pc_kernel *kernel = wsg_keyed_at(kernels, i);
        enum match match = i + 1 == number ? NUMBER : match_of(names, kernel->key, word);
        if (match > best) {
            memset(chosen, false, i);
            best = match;
            count = 0;
        }
        chosen[i] = match == best;
        count += chosen[i];
    }
    return count;
}
