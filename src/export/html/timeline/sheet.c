/*
 * Writes one layer of a board: a JSON head, a NUL, and then each row's boxes, a column at a time, in LEB128 numbers.
 *   every row   the time since the last box's end, duration, unfilled time, members
 *   slices      hidden time, kind, and the two numbers as zigzag differences from those of the last single slice
 *   counters    mean, low and high, each as the bits of a float, exclusive-or the value before
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/communication.h"
#include "base/shorten.h"
#include "base/text.h"
#include "export/html/timeline/board.h"

/* JavaScript's numbers are exact up to here. */
#define EXACT ((UINT64_C(1) << 52) - 1)

enum column { GAP, DURATION, UNFILLED, MEMBERS, HIDDEN, KIND, ID, TIME, MEAN, LOW, HIGH };

static void write_text(FILE *out, const char *lead, struct wsg_text text)
{
    fputs(lead, out);
    wsg_text_write_json(out, text.length ? text.bytes : "", text.length);
}

void wsg_board_write_rows(const struct wsg_board *board, FILE *out)
{
    static const char *const groups[] = {[WSG_TRACK_PROCESS] = "process",
                                         [WSG_TRACK_THREAD] = "thread",
                                         [WSG_TRACK_GPU] = "gpu",
                                         [WSG_TRACK_TOPIC] = "topic"};
    putc('[', out);
    for (size_t i = 0; i < board->row_count; i++) {
        const struct wsg_row *row = &board->rows[i];
        const struct wsg_row_place *place = &row->place;
        fprintf(out,
                "%s{\"group\":\"%s\",\"owner\":\"%" PRIu64 "\",\"role\":\"%s\",\"stream\":\"%" PRIu64
                "\",\"lane\":%u,\"depth\":%u,\"count\":%" PRIu64 ",\"first\":%" PRIu64 ",\"last\":%" PRIu64,
                i ? "," : "", groups[place->group], place->owner, place->role, place->gpu_stream, place->lane,
                place->depth, row->count, row->first_ns, row->last_ns);
        write_text(out, ",\"title\":", place->group == WSG_TRACK_PROCESS ? wsg_text_of("") : place->title);
        write_text(out, ",\"counter\":", place->counter);
        putc('}', out);
    }
    putc(']', out);
}

/* A text is its number in `texts`, from 1, in an array of its own. */
static int write_arg(FILE *out, const struct wsg_arg *arg, struct wsg_strings *texts)
{
    double real;
    int64_t text = 0;
    memcpy(&real, &arg->number, sizeof real);
    fprintf(out, "\"%s\":", arg->key);
    switch (arg->type) {
    case WSG_ARG_UNSIGNED:
        fprintf(out, arg->number > EXACT ? "\"%" PRIu64 "\"" : "%" PRIu64, arg->number);
        break;
    case WSG_ARG_SIGNED:
        fprintf(out, "\"%" PRId64 "\"", (int64_t)arg->number);
        break;
    case WSG_ARG_DOUBLE:
        fprintf(out, "\"%.9g\"", real);
        break;
    case WSG_ARG_TRUE:
        fputs("true", out);
        break;
    case WSG_ARG_TRIPLE:
        fprintf(out, "\"%" PRIu64 " × %" PRIu64 " × %" PRIu64 "\"", arg->triple[0], arg->triple[1], arg->triple[2]);
        break;
    case WSG_ARG_TEXT:
        text = wsg_strings_intern(texts, arg->text.bytes, arg->text.length);
        fprintf(out, "[%" PRId64 "]", text);
    }
    return text < 0 ? -ENOMEM : 0;
}

/* A kernel's name without the boilerplate. `known` remembers it by the number of the full one. */
static int64_t short_name(struct wsg_strings *texts, struct wsg_map *known, int64_t name)
{
    int64_t *number = wsg_map_put(known, (uint64_t)name);
    if (number && !*number) {
        const struct wsg_text full = wsg_strings_get(texts, (uint64_t)name);
        char *brief = malloc(full.length + 1);
        const size_t length = brief ? wsg_shorten_symbol(brief, full.bytes, full.length) : 0;
        *number = length ? wsg_strings_intern(texts, brief, length) : name;
        free(brief);
    }
    return number ? *number : -ENOMEM;
}

static int write_kind(FILE *out, const struct wsg_kind_of_box *kind, struct wsg_strings *texts, struct wsg_map *known)
{
    const bool kernel = strcmp(kind->category, "kernel") == 0;
    const int64_t name = wsg_strings_intern(texts, kind->name.bytes, kind->name.length);
    const int64_t brief = kernel && name > 0 ? short_name(texts, known, name) : name;
    int result = brief < 0 ? -ENOMEM : 0;
    fprintf(out, "%s[\"%s\",%" PRId64 ",%" PRId64 ",{", kind->number > 1 ? "," : "",
            kernel && wsg_is_communication(kind->name.bytes) ? "communication" : kind->category, name, brief);
    for (size_t i = 0; i < kind->arg_count && result == 0; i++) {
        fputs(i ? "," : "", out);
        result = write_arg(out, &kind->args[i], texts);
    }
    fputs("}]", out);
    return result;
}

/* Numbers the kinds that the layer has, from 1. */
static int write_kinds(const struct wsg_board *board, enum wsg_layer layer, FILE *out)
{
    struct wsg_strings texts = {0};
    struct wsg_map known = WSG_MAP_OF(int64_t);
    size_t count = 0;
    int result = 0;
    fputs(",\"kinds\":[", out);
    for (const struct wsg_row *row = board->rows; row < board->rows + board->row_count; row++) {
        for (size_t i = 0; i < row->layers[layer].count && !row->place.counter.length && result == 0; i++) {
            struct wsg_kind_of_box *kind = wsg_kinds_get(board, row->layers[layer].items[i].kind);
            if (kind->number)
                continue;
            kind->number = ++count;
            result = write_kind(out, kind, &texts, &known);
        }
    }
    fputs("],\"texts\":[\"\"", out);
    for (size_t i = 1; i <= texts.count; i++)
        write_text(out, ",", wsg_strings_get(&texts, i));
    putc(']', out);
    wsg_strings_free(&texts);
    wsg_map_free(&known);
    return result;
}

static uint64_t changed_bits(float value, uint64_t *last)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    const uint64_t change = bits ^ *last;
    *last = bits;
    return change;
}

static uint64_t zigzag(uint64_t number, uint64_t *last)
{
    const uint64_t before = *last;
    *last = number & EXACT;
    return *last >= before ? 2 * (*last - before) : 2 * (before - *last) - 1;
}

static uint64_t cell_of(const struct wsg_board *board, const struct wsg_box *box, enum column column, uint64_t *last)
{
    const uint64_t gap_ns = box->start_ns - *last;
    switch (column) {
    case GAP:
        *last = box->end_ns;
        return gap_ns;
    case DURATION:
        return box->end_ns - box->start_ns;
    case UNFILLED:
        return box->end_ns - box->start_ns - box->filled_ns;
    case MEMBERS:
        return box->count;
    case HIDDEN:
        return box->hidden_ns;
    case KIND:
        return wsg_kinds_get(board, box->kind)->number - 1;
    case ID:
    case TIME:
        return box->count > 1 ? 0 : zigzag(box->numbers[column - ID], last);
    default:
        return changed_bits(column == MEAN ? box->mean : column == LOW ? box->low : box->high, last);
    }
}

static void write_column(const struct wsg_board *board, const struct wsg_boxes *boxes, enum column column, FILE *out)
{
    uint64_t last = 0;
    for (size_t i = 0; i < boxes->count; i++) {
        uint64_t number = cell_of(board, &boxes->items[i], column, &last);
        for (; number >= 0x80; number >>= 7)
            putc_unlocked((int)(number & 0x7f) | 0x80, out);
        putc_unlocked((int)number, out);
    }
}

int wsg_board_write_sheet(const struct wsg_board *board, enum wsg_layer layer, FILE *out)
{
    fprintf(out,
            "{\"grain\":%" PRIu64 ",\"rows\":", layer == WSG_SUMMARY && board->grain ? UINT64_C(1) << board->grain : 0);
    wsg_board_write_rows(board, out);
    fputs(",\"boxes\":[", out);
    for (size_t i = 0; i < board->row_count; i++)
        fprintf(out, "%s%zu", i ? "," : "", board->rows[i].layers[layer].count);
    putc(']', out);
    const int result = write_kinds(board, layer, out);
    putc('}', out);
    putc('\0', out);
    for (const struct wsg_row *row = board->rows; row < board->rows + board->row_count && result == 0; row++)
        for (enum column column = GAP; column <= HIGH; column++)
            if (column <= MEMBERS || (column >= MEAN) == (row->place.counter.length > 0))
                write_column(board, &row->layers[layer], column, out);
    size_t cursor = 0;
    for (void *kind; (kind = wsg_map_next(&board->kinds, &cursor, NULL));)
        (*(struct wsg_kind_of_box **)kind)->number = 0;
    return result;
}
