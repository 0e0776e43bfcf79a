/* Names the sampled functions and finds their instructions' lines, numbered alike for all cubins. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/profile/steps.h"
#include "base/demangle.h"
#include "base/hash.h"

/* The number that was given to something of a cubin. */
struct known {
    struct known_key {
        uint64_t cubin, what;
    } key;
    uint64_t number;
};

/* Returns the text's id in the profile's pool, or -ENOMEM. */
static int64_t intern_demangled(struct wsg_profile *profile, const char *symbol)
{
    char *bytes = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&bytes, &length);
    if (!out)
        return -ENOMEM;
    wsg_demangle(out, (struct wsg_text){symbol, strlen(symbol)});
    int64_t id = fclose(out) == 0 ? wsg_strings_intern(&profile->texts, bytes, length) : -ENOMEM;
    free(bytes);
    return id;
}

/* ptxas calls its copy of a device function for one kernel "$kernel$function". Empty for any other name. */
static struct wsg_text kernel_within(struct wsg_text symbol)
{
    const char *end = *symbol.bytes == '$' ? strchr(symbol.bytes + 1, '$') : NULL;
    return end && end[1] ? (struct wsg_text){symbol.bytes + 1, (size_t)(end - symbol.bytes) - 1}
                         : (struct wsg_text){"", 0};
}

static int index_strings(struct wsg_map *by_hash, const struct wsg_strings *strings)
{
    for (uint64_t id = 1; id <= strings->count; id++) {
        struct wsg_text text = wsg_strings_get(strings, id);
        uint64_t *slot = wsg_map_put(by_hash, wsg_hash_bytes(text.bytes, text.length));
        if (!slot)
            return -ENOMEM;
        *slot = id;
    }
    return 0;
}

int wsg_profile_name_functions(struct wsg_profile *profile)
{
    const struct wsg_strings *strings = &profile->names->recording->strings;
    struct wsg_map by_hash = WSG_MAP_OF(uint64_t);
    int64_t result = 0;
    for (size_t i = 0; i < profile->functions.count && result >= 0; i++) {
        struct wsg_pc_function *function = wsg_keyed_at(&profile->functions, i);
        struct wsg_text kernel = kernel_within(wsg_strings_get(strings, function->key.symbol));
        function->name = wsg_names_demangled(profile->names, function->key.symbol);
        if (kernel.length && !by_hash.count)
            result = index_strings(&by_hash, strings);
        const uint64_t *id = kernel.length ? wsg_map_get(&by_hash, wsg_hash_bytes(kernel.bytes, kernel.length)) : NULL;
        if (!id || result < 0)
            continue;
        function->kernel = *id;
        result = intern_demangled(profile, kernel.bytes + kernel.length + 1);
        function->name = wsg_strings_get(&profile->texts, (uint64_t)result);
    }
    wsg_map_free(&by_hash);
    return result < 0 ? -ENOMEM : 0;
}

static uint64_t hash_of(const struct wsg_source_text *text)
{
    uint64_t state[2] = {text ? text->origin + 1 : 0};
    for (size_t i = 0; text && i < text->line_count; i++) {
        state[1] = wsg_hash_bytes(text->lines[i].bytes, text->lines[i].length);
        state[0] = wsg_hash_bytes(state, sizeof state);
    }
    return state[0];
}

/* These two return 0 when memory runs out. */

static uint64_t number_file(struct wsg_profile *profile, uint64_t cubin, const char *path)
{
    int64_t id = wsg_strings_intern(&profile->texts, path, strlen(path));
    struct known *known =
        id < 0 ? NULL : wsg_keyed_put(&profile->known_files, &(struct known_key){cubin, (uint64_t)id});
    if (!known || known->number)
        return known ? known->number : 0;
    const struct wsg_source_text *text = wsg_code_source(profile->code, cubin, path);
    struct wsg_pc_file *file = wsg_keyed_put(&profile->files, &(struct wsg_pc_file_key){(uint64_t)id, hash_of(text)});
    if (!file)
        return 0;
    file->path = wsg_strings_get(&profile->texts, (uint64_t)id);
    file->text = text;
    return known->number = wsg_keyed_index(&profile->files, file) + 1;
}

static uint64_t number_line(struct wsg_profile *profile, uint64_t cubin, const struct wsg_place *place)
{
    struct known *known = wsg_keyed_put(&profile->known_places, &(struct known_key){cubin, (uintptr_t)place});
    if (!known || known->number)
        return known ? known->number : 0;
    /* Of a deeper chain, the outermost call is kept in the last place. */
    const struct wsg_place *chain[WSG_DEEPEST_INLINING];
    size_t depth = 0;
    for (; place; place = place->caller) {
        depth -= depth == WSG_DEEPEST_INLINING;
        chain[depth++] = place;
    }
    uint64_t number = 0;
    while (depth-- > 0) {
        int64_t inlined = chain[depth]->inlined ? intern_demangled(profile, chain[depth]->inlined) : 0;
        struct wsg_pc_line_key key = {number_file(profile, cubin, chain[depth]->file), chain[depth]->line,
                                      (uint64_t)inlined, number};
        const struct wsg_pc_line *line = key.file && inlined >= 0 ? wsg_keyed_put(&profile->lines, &key) : NULL;
        if (!line)
            return 0;
        number = wsg_keyed_index(&profile->lines, line) + 1;
    }
    return known->number = number;
}

int64_t wsg_profile_place(struct wsg_profile *profile, uint64_t cubin, uint64_t symbol, uint64_t offset,
                          enum wsg_placing *placing)
{
    const struct wsg_place *place = NULL;
    const char *function = wsg_strings_get(&profile->names->recording->strings, symbol).bytes;
    enum wsg_placing found = wsg_code_place(profile->code, cubin, function, offset, &place);
    if (placing)
        *placing = found;
    if (found != WSG_PLACED)
        return 0;
    uint64_t line = number_line(profile, cubin, place);
    return line ? (int64_t)line : -ENOMEM;
}

int wsg_profile_place_sums(struct wsg_profile *profile, struct wsg_error *error)
{
    profile->files = WSG_KEYED_OF(struct wsg_pc_file);
    profile->lines = WSG_KEYED_OF(struct wsg_pc_line);
    profile->known_places = profile->known_files = WSG_KEYED_OF(struct known);
    int result = wsg_code_open(profile->names->recording, profile->source_folders, profile->source_folder_count,
                               &profile->code, error);
    for (size_t i = 0; i < profile->sums.count && result == 0; i++) {
        struct wsg_pc_sum *sum = wsg_keyed_at(&profile->sums, i);
        if (!sum->kept.samples)
            continue;
        const struct wsg_pc_function_key *function = &wsg_profile_function(profile, sum)->key;
        int64_t line = wsg_profile_place(profile, function->cubin, function->symbol, sum->key.offset, &sum->placing);
        if (line < 0)
            return (int)line;
        sum->line = (uint32_t)line;
        uint64_t *lacking = sum->placing == WSG_NO_LINES ? &profile->without_lines : &profile->without_code;
        *lacking = wsg_add_saturating(*lacking, line ? 0 : sum->kept.samples);
    }
    return result;
}

const struct wsg_pc_line_key *wsg_profile_outermost(const struct wsg_profile *profile, uint64_t line)
{
    while (wsg_profile_line(profile, line)->caller)
        line = wsg_profile_line(profile, line)->caller;
    return wsg_profile_line(profile, line);
}

const char *wsg_pc_file_name(const struct wsg_pc_file *file)
{
    const char *slash = strrchr(file->path.bytes, '/');
    return slash && slash[1] ? slash + 1 : file->path.bytes;
}

struct wsg_pc_label wsg_profile_label(const struct wsg_profile *profile, uint64_t file, uint64_t number)
{
    enum { SHORTEST_HASH = 32 };
    struct wsg_pc_label label;
    const char *name = wsg_pc_file_name(wsg_profile_file(profile, file));
    const size_t stem = strspn(name, "0123456789abcdefghijklmnopqrstuvwxyz");
    if (stem >= SHORTEST_HASH && name[stem] == '.')
        snprintf(label.text, sizeof label.text, "%.8s…%.200s:%" PRIu64, name, name + stem, number);
    else
        snprintf(label.text, sizeof label.text, "%.255s:%" PRIu64, name, number);
    return label;
}

struct wsg_text wsg_pc_file_line(const struct wsg_pc_file *file, uint64_t number, bool trimmed)
{
    if (!file->text || number - 1 >= file->text->line_count)
        return (struct wsg_text){0};
    struct wsg_text text = file->text->lines[number - 1];
    while (trimmed && text.length && (*text.bytes == ' ' || *text.bytes == '\t'))
        text = (struct wsg_text){text.bytes + 1, text.length - 1};
    return text;
}
