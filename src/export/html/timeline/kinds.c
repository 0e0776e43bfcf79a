/* Keeps what slices have in common once, and only while a box needs it. */
#include <stdlib.h>

#include "base/hash.h"
#include "export/html/timeline/board.h"

enum { IN_KIND = -1, LEFT_OUT = -2 };

/* The enum wsg_box_number that holds an argument which differs from slice to slice. */
static int place_of(const struct wsg_slice *slice, const struct wsg_arg *arg)
{
    if (arg->type != WSG_ARG_UNSIGNED)
        return IN_KIND;
    if (strcmp(arg->key, "call") == 0 || strcmp(arg->key, "step") == 0 ||
        (slice->shape == WSG_SHAPE_CLOSE && strcmp(arg->key, "kernels") == 0))
        return WSG_BOX_ID;
    if (strcmp(arg->key, "gpu_ns") == 0)
        return WSG_BOX_TIME;
    return strcmp(arg->key, "event_call") == 0 || strcmp(arg->key, "draw") == 0 ? LEFT_OUT : IN_KIND;
}

void wsg_kinds_take_numbers(const struct wsg_slice *slice, struct wsg_box *box)
{
    box->numbers[WSG_BOX_TIME] = slice->launched_ns;
    for (size_t i = 0; i < slice->arg_count; i++) {
        const int place = place_of(slice, &slice->args[i]);
        if (place >= 0)
            box->numbers[place] = slice->args[i].number;
    }
}

static uint64_t mix(uint64_t key, uint64_t more)
{
    return wsg_hash_bytes((uint64_t[]){key, more}, 2 * sizeof key);
}

static uint64_t hash_of(const struct wsg_arg *arg)
{
    if (arg->type == WSG_ARG_TEXT)
        return wsg_hash_bytes(arg->text.bytes, arg->text.length);
    return arg->type == WSG_ARG_TRIPLE ? wsg_hash_bytes(arg->triple, sizeof arg->triple) : arg->number;
}

static struct wsg_text copy_text(char **room, struct wsg_text text)
{
    char *copy = memcpy(*room, text.bytes, text.length);
    copy[text.length] = '\0';
    *room += text.length + 1;
    return (struct wsg_text){copy, text.length};
}

static struct wsg_kind_of_box *new_kind(const struct wsg_slice *slice)
{
    size_t text_bytes = slice->name.length + 1;
    for (size_t i = 0; i < slice->arg_count; i++)
        text_bytes += slice->args[i].type == WSG_ARG_TEXT ? slice->args[i].text.length + 1 : 0;
    struct wsg_kind_of_box *kind = malloc(sizeof *kind + slice->arg_count * sizeof *kind->args + text_bytes);
    if (!kind)
        return NULL;
    char *room = (char *)(kind->args + slice->arg_count);
    *kind = (struct wsg_kind_of_box){slice->category, .name = copy_text(&room, slice->name)};
    for (size_t i = 0; i < slice->arg_count; i++) {
        struct wsg_arg arg = slice->args[i];
        if (arg.type == WSG_ARG_TEXT)
            arg.text = copy_text(&room, arg.text);
        if (place_of(slice, &arg) == IN_KIND)
            kind->args[kind->arg_count++] = arg;
    }
    return kind;
}

uint64_t wsg_kinds_intern(struct wsg_board *board, const struct wsg_slice *slice)
{
    uint64_t key = mix((uintptr_t)slice->category, wsg_hash_bytes(slice->name.bytes, slice->name.length));
    for (size_t i = 0; i < slice->arg_count; i++)
        if (place_of(slice, &slice->args[i]) == IN_KIND)
            key = mix(key ^ (uintptr_t)slice->args[i].key ^ slice->args[i].type, hash_of(&slice->args[i]));
    key |= 1;
    board->kinds.value_bytes = sizeof(void *);
    struct wsg_kind_of_box **kind = (struct wsg_kind_of_box **)wsg_map_put(&board->kinds, key);
    if (kind && !*kind)
        *kind = new_kind(slice);
    if (kind && *kind)
        return key;
    wsg_map_remove(&board->kinds, key);
    return 0;
}

struct wsg_kind_of_box *wsg_kinds_get(const struct wsg_board *board, uint64_t key)
{
    return *(struct wsg_kind_of_box **)wsg_map_get(&board->kinds, key);
}

static bool drop_unmarked(uint64_t key, void *value, void *context)
{
    (void)key, (void)context;
    struct wsg_kind_of_box *kind = *(struct wsg_kind_of_box **)value;
    const bool unused = !kind->number && !kind->held;
    kind->number = 0;
    if (unused)
        free(kind);
    return unused;
}

void wsg_kinds_sweep(struct wsg_board *board)
{
    for (const struct wsg_row *row = board->rows; row < board->rows + board->row_count; row++)
        for (size_t layer = 0; layer < WSG_LAYERS && !row->place.counter.length; layer++)
            for (size_t i = 0; i < row->layers[layer].count; i++)
                wsg_kinds_get(board, row->layers[layer].items[i].kind)->number = 1;
    wsg_map_remove_if(&board->kinds, drop_unmarked, NULL);
}

void wsg_kinds_free(struct wsg_board *board)
{
    size_t cursor = 0;
    for (void *kind; (kind = wsg_map_next(&board->kinds, &cursor, NULL));)
        free(*(struct wsg_kind_of_box **)kind);
    wsg_map_free(&board->kinds);
}
