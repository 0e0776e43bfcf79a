#include "analysis/sites.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/filter.h"
#include "analysis/keyed.h"
#include "analysis/sites/nearness.h"
#include "base/demangle.h"
#include "base/hash.h"
#include "base/shorten.h"
#include "code/symbols.h"

struct site {
    struct site_key {
        uint32_t function, file, binary; /* in the names' pool, as all texts here */
        uint32_t line, type;
    } key;
    uint32_t brief, place; /* `brief` is the function without return type and parameters */
    enum wsg_nearness nearness;
    bool named, api, stub, begins_child;
};

struct frame {
    uint32_t first, count; /* in `lists`; 0 until they are needed */
    uint32_t site, text;   /* of its stack; likewise */
};

struct wsg_sites {
    struct wsg_keyed sites;
    struct frame *frames;
    uint32_t *lists;
    size_t list_count, list_capacity;
    struct wsg_symbols symbols;
    struct wsg_map kernels; /* the hashes of the recording's mangled names */
    bool symbolised;
};

static struct wsg_sites *sites_of(struct wsg_names *names)
{
    if (names->sites)
        return names->sites;
    struct frame *frames = calloc(names->recording->frame_count, sizeof *frames);
    names->sites = frames ? malloc(sizeof *names->sites) : NULL;
    if (names->sites)
        *names->sites = (struct wsg_sites){WSG_KEYED_OF(struct site), frames, .kernels = WSG_MAP_OF(bool)};
    else
        free(frames);
    names->out_of_memory |= !names->sites;
    return names->sites;
}

static struct site *site_at(const struct wsg_names *names, uint64_t id)
{
    return wsg_keyed_at(&names->sites->sites, id - 1);
}

static const char *text_at(const struct wsg_names *names, uint32_t id)
{
    return wsg_strings_get(&names->pool, id).bytes;
}

static uint32_t intern(struct wsg_names *names, struct wsg_text text)
{
    const int64_t id = wsg_strings_intern(&names->pool, text.bytes, text.length);
    names->out_of_memory |= id < 0;
    return id < 0 ? 0 : (uint32_t)id;
}

static uint32_t intern_word(struct wsg_names *names, const char *word)
{
    return intern(names, (struct wsg_text){word, strlen(word)});
}

/* A text that is being written. */
struct draft {
    FILE *out;
    char *bytes;
    size_t length;
};

static FILE *begin(struct draft *draft)
{
    *draft = (struct draft){0};
    return draft->out = open_memstream(&draft->bytes, &draft->length);
}

static uint32_t finish(struct wsg_names *names, struct draft *draft)
{
    const bool written = draft->out && fclose(draft->out) == 0;
    const uint32_t id = written ? intern(names, (struct wsg_text){draft->bytes, draft->length}) : 0;
    names->out_of_memory |= !written;
    free(draft->bytes);
    return id;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

static uint32_t shortened(struct wsg_names *names, uint32_t function)
{
    const struct wsg_text full = wsg_strings_get(&names->pool, function);
    char *text = malloc(full.length + 1);
    const uint32_t id =
        text ? intern(names, (struct wsg_text){text, wsg_shorten_symbol(text, full.bytes, full.length)}) : function;
    free(text);
    return id;
}

static bool is_listed(const struct wsg_names *names, const struct wsg_word_list *list, const struct site *site)
{
    const uint32_t texts[] = {site->key.function, site->key.file, site->key.file ? 0 : site->key.binary};
    for (size_t i = 0; i < list->count; i++)
        for (size_t j = 0; j < WSG_COUNT_OF(texts); j++)
            if (texts[j] && wsg_text_matches(list->items[i], text_at(names, texts[j])))
                return true;
    return false;
}

static void describe(struct wsg_names *names, struct site *site, bool kernel)
{
    const struct site_key *key = &site->key;
    const char *file = text_at(names, key->file), *binary = text_at(names, key->binary);
    const bool native = key->type == WSG_FRAME_NATIVE;
    site->brief = native ? shortened(names, key->function) : key->function;
    const char *brief = text_at(names, site->brief), *full = text_at(names, key->function);
    site->api = native && wsg_is_gpu_api(brief);
    site->stub = native && strstr(brief, "__device_stub__Z");
    site->begins_child = !native && wsg_begins_python_child(full, file);
    if (native) /* shortening drops the namespaces that tell a library */
        site->nearness =
            kernel ? WSG_SITE_PLUMBING
                   : WSG_MIN(wsg_native_nearness(brief, file, binary),
                             wsg_native_nearness(full + (strncmp(full, "void ", 5) == 0 ? 5 : 0), file, binary));
    else if (key->type == WSG_FRAME_PYTHON)
        site->nearness = wsg_python_nearness(full, file);
    if (is_listed(names, &names->site_options.outside, site))
        site->nearness = WSG_MIN(site->nearness, WSG_SITE_PLUMBING);
    else if (is_listed(names, &names->site_options.inside, site))
        site->nearness = WSG_SITE_CHOSEN;
    char place[512];
    if (wsg_is_inductor_name(base_name(file)))
        snprintf(place, sizeof place, "%.8s….py:%" PRIu32, base_name(file), key->line);
    else
        snprintf(place, sizeof place, "%.480s:%" PRIu32, base_name(file), key->line);
    site->place = intern_word(names, key->line     ? place
                                     : key->file   ? base_name(file)
                                     : key->binary ? base_name(binary)
                                                   : "(unknown)");
}

static void add_site(struct wsg_names *names, struct site_key key, bool named, bool kernel)
{
    struct wsg_sites *sites = names->sites;
    struct site *site = wsg_keyed_put(&sites->sites, &key);
    if (!site || WSG_RESERVE(sites->lists, sites->list_capacity, sites->list_count + 1) < 0) {
        names->out_of_memory = true;
        return;
    }
    if (!site->place) {
        site->named = named;
        describe(names, site, kernel);
    }
    sites->lists[sites->list_count++] = (uint32_t)wsg_keyed_index(&sites->sites, site) + 1;
}

static void symbolise(struct wsg_names *names)
{
    struct wsg_sites *sites = names->sites;
    const struct wsg_word_list *folders = &names->site_options.symbol_folders;
    sites->symbolised = true;
    names->out_of_memory |= wsg_symbols_read(&sites->symbols, names->recording, folders->items, folders->count) < 0;
    for (size_t id = 1; id <= names->recording->strings.count; id++) {
        const struct wsg_text text = wsg_strings_get(&names->recording->strings, id);
        if (strncmp(text.bytes, "_Z", 2) == 0)
            names->out_of_memory |= !wsg_map_put(&sites->kernels, wsg_hash_bytes(text.bytes, text.length));
    }
}

static void add_native_sites(struct wsg_names *names, const struct wsg_frame *frame)
{
    struct wsg_sites *sites = names->sites;
    if (!sites->symbolised)
        symbolise(names);
    const struct wsg_native_address *address =
        sites->symbols.addresses ? wsg_symbols_find(&sites->symbols, frame) : NULL;
    const size_t count = address ? address->count : 0;
    const struct wsg_text binary = wsg_strings_get(&names->recording->strings, frame->file);
    for (size_t i = 0; i < count || i == 0; i++) {
        const struct wsg_native_name name =
            count ? sites->symbols.names[address->first + i] : (struct wsg_native_name){0};
        const struct wsg_text symbol = wsg_strings_get(&sites->symbols.texts, name.function);
        struct draft draft;
        if (begin(&draft) && symbol.length)
            wsg_demangle(draft.out, symbol);
        else if (draft.out)
            fprintf(draft.out, "%s%s0x%" PRIx64, base_name(binary.bytes), binary.length ? "+" : "", frame->place);
        const struct site_key key = {finish(names, &draft),
                                     intern(names, wsg_strings_get(&sites->symbols.texts, name.file)),
                                     intern(names, binary), name.line, WSG_FRAME_NATIVE};
        add_site(names, key, symbol.length, wsg_map_get(&sites->kernels, wsg_hash_bytes(symbol.bytes, symbol.length)));
    }
}

const uint32_t *wsg_frame_sites(struct wsg_names *names, uint64_t id, size_t *count)
{
    struct wsg_sites *sites = id ? sites_of(names) : NULL;
    *count = 0;
    if (!sites)
        return NULL;
    struct frame *own = &sites->frames[id];
    if (!own->count) {
        const struct wsg_frame *frame = &names->recording->frames[id];
        const struct wsg_strings *strings = &names->recording->strings;
        const bool python = frame->type == WSG_FRAME_PYTHON;
        own->first = (uint32_t)sites->list_count;
        if (frame->type == WSG_FRAME_NATIVE)
            add_native_sites(names, frame);
        else
            add_site(names,
                     (struct site_key){intern(names, wsg_strings_get(strings, frame->name)),
                                       python ? intern(names, wsg_strings_get(strings, frame->file)) : 0, 0,
                                       python && frame->place <= INT32_MAX ? (uint32_t)frame->place : 0, frame->type},
                     true, false);
        own->count = (uint32_t)sites->list_count - own->first;
    }
    *count = own->count;
    return own->count ? sites->lists + own->first : NULL;
}

struct choice {
    uint32_t site;
    enum wsg_nearness nearness;
    const char *stub; /* nvcc's, if the sites since have been plumbing */
    bool begun;       /* a child's first function has been passed */
};

/* Takes a stack's sites from the innermost. */
static void consider(const struct wsg_names *names, struct choice *choice, uint32_t id)
{
    const struct site *site = site_at(names, id);
    enum wsg_nearness nearness = site->nearness;
    if (nearness == WSG_SITE_OWN && choice->stub && site->key.type == WSG_FRAME_NATIVE &&
        wsg_is_kernel_of_stub(text_at(names, site->brief), choice->stub))
        nearness = WSG_SITE_PLUMBING;
    if (nearness == WSG_SITE_OWN && choice->begun)
        nearness = WSG_SITE_LIBRARY;
    choice->begun |= site->begins_child;
    choice->stub = site->stub ? text_at(names, site->brief) : site->nearness <= WSG_SITE_PLUMBING ? choice->stub : NULL;
    if ((site->api || site->stub) && choice->nearness != WSG_SITE_CHOSEN)
        choice->site = 0;
    if (!choice->site || nearness > choice->nearness) {
        choice->site = id;
        choice->nearness = nearness;
    }
}

uint32_t wsg_stack_site(struct wsg_names *names, uint64_t stack)
{
    struct wsg_sites *sites = stack ? sites_of(names) : NULL;
    if (!sites || sites->frames[stack].site)
        return sites ? sites->frames[stack].site : 0;
    struct choice choice = {0};
    for (uint64_t at = stack, level = 0; at && level < WSG_STACK_LEVELS;
         at = names->recording->frames[at].parent, level++) {
        size_t count;
        const uint32_t *list = wsg_frame_sites(names, at, &count);
        while (count-- > 0)
            consider(names, &choice, list[count]);
    }
    return sites->frames[stack].site = choice.site;
}

struct wsg_text wsg_stack_text(struct wsg_names *names, uint64_t stack)
{
    struct wsg_sites *sites = stack ? sites_of(names) : NULL;
    if (!sites || sites->frames[stack].text)
        return wsg_strings_get(&names->pool, sites ? sites->frames[stack].text : 0);
    uint32_t path[WSG_STACK_LEVELS];
    size_t levels = 0;
    uint64_t outer = stack;
    for (; outer && levels < WSG_STACK_LEVELS; outer = names->recording->frames[outer].parent)
        path[levels++] = (uint32_t)outer;
    struct draft draft;
    const char *separator = outer ? "(outer frames); " : "";
    for (FILE *out = begin(&draft); out && levels-- > 0;) {
        size_t count;
        const uint32_t *list = wsg_frame_sites(names, path[levels], &count);
        for (size_t i = 0; i < count; i++, separator = "; ") {
            const struct site *site = site_at(names, list[i]);
            fprintf(out, "%s%s", separator, text_at(names, site->brief));
            if (site->key.file || (site->named && site->key.binary))
                fprintf(out, " (%s)", text_at(names, site->place));
        }
    }
    sites->frames[stack].text = finish(names, &draft);
    return wsg_strings_get(&names->pool, sites->frames[stack].text);
}

struct wsg_site wsg_site_get(const struct wsg_names *names, uint64_t id)
{
    const struct site site = id ? *site_at(names, id) : (struct site){0};
    const struct wsg_strings *pool = &names->pool;
    return (struct wsg_site){wsg_strings_get(pool, site.key.function),
                             wsg_strings_get(pool, site.brief),
                             wsg_strings_get(pool, site.key.file),
                             wsg_strings_get(pool, site.key.binary),
                             wsg_strings_get(pool, site.place),
                             site.key.line,
                             site.nearness,
                             site.named};
}

void wsg_sites_free(struct wsg_sites *sites)
{
    if (!sites)
        return;
    wsg_keyed_free(&sites->sites);
    wsg_symbols_free(&sites->symbols);
    wsg_map_free(&sites->kernels);
    free(sites->frames);
    free(sites->lists);
    free(sites);
}
