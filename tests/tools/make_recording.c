/*
 * make_recording FOLDER HOST PID: writes one stream from the records on stdin. Each is 64-bit words in native order:
 * a kind, a number of values, and the values. A string's text follows its record. Kind 0 is a flush with a horizon.
 */
#include <stdio.h>
#include <stdlib.h>

#include "format/writer.h"

static bool add_string(struct wsg_writer *writer, const uint64_t *values)
{
    size_t length = values[WSG_STRING_LENGTH];
    char *text = malloc(length + 1);
    bool whole = text && fread(text, 1, length, stdin) == length;
    if (whole)
        wsg_writer_add_batch(writer, &(struct wsg_batch){WSG_KIND_STRING, 1, {values, values + 1}, text});
    free(text);
    return whole;
}

static bool add_record(struct wsg_writer *writer, uint64_t kind, uint64_t count)
{
    uint64_t values[WSG_MAX_COLUMNS] = {0};
    if (kind >= WSG_KIND_COUNT || count != (kind ? wsg_kind_columns((enum wsg_kind)kind) : 1) ||
        fread(values, sizeof *values, count, stdin) != count)
        return false;
    if (kind == WSG_KIND_STRING)
        return add_string(writer, values);
    if (kind == WSG_KIND_NONE)
        wsg_writer_flush(writer, values[0]);
    else
        wsg_writer_add_row(writer, (enum wsg_kind)kind, values);
    return true;
}

int main(int argc, char **argv)
{
    struct wsg_error error = {"usage: make_recording FOLDER HOST PID < RECORDS"};
    struct wsg_writer *writer = NULL;
    if (argc != 4 || wsg_writer_open_bare(argv[1], argv[2], strtoull(argv[3], NULL, 10), &writer, &error) < 0) {
        fprintf(stderr, "%s\n", error.text);
        return 1;
    }
    bool understood = true;
    for (uint64_t head[2]; understood && fread(head, sizeof head, 1, stdin) == 1;)
        understood = add_record(writer, head[0], head[1]);
    if (!understood)
        fprintf(stderr, "a record does not match the columns of format/events.h\n");
    return wsg_writer_close(writer, false) < 0 || !understood;
}
