/* Folded stacks, as flame graph tools read them: a line of "outer;inner amount" for each. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "export/stacks.h"
#include "export/text_fit.h"

/* The format has no escapes, so a semicolon within a name becomes a comma. */
static int write_name(FILE *out, const char *bytes, size_t length)
{
    char *text = wsg_printable(bytes, length);
    if (!text)
        return -ENOMEM;
    for (char *at = text; (at = strchr(at, ';'));)
        *at = ',';
    fputs(text, out);
    free(text);
    return 0;
}

/* A function and its line are two frames, so that the function's lines gather above it. */
static int write_frame(FILE *out, const struct wsg_stacks *stacks, const struct wsg_stack_level *frame)
{
    const struct wsg_text label = wsg_strings_get(&stacks->texts, frame->label);
    const struct wsg_text path = wsg_strings_get(&stacks->texts, frame->key.file);
    const char *slash = strrchr(path.bytes, '/'), *file = slash && slash[1] ? slash + 1 : path.bytes;
    bool named = frame->key.type != WSG_LEVEL_INLINED || strcmp(label.bytes, file) != 0;
    int result = named ? write_name(out, label.bytes, label.length) : 0;
    if (frame->key.offset)
        fprintf(out, ";+0x%04" PRIx64, frame->key.offset - 1);
    if (result < 0 || !frame->key.file)
        return result;
    fputs(named ? ";" : "", out);
    result = write_name(out, file, strlen(file));
    fprintf(out, ":%" PRIu64, frame->key.line);
    return result;
}

int wsg_write_folded(FILE *out, const struct wsg_stacks *stacks)
{
    uint64_t *path = NULL;
    size_t capacity = 0;
    int result = 0;
    for (uint64_t id = 1; id <= stacks->stacks.count && result == 0 && !ferror(out); id++) {
        if (!wsg_stack_at(stacks, id)->amount)
            continue;
        size_t depth = 0;
        for (uint64_t at = id; at && (result = WSG_RESERVE(path, capacity, depth + 1)) == 0;
             at = wsg_stack_at(stacks, at)->key.parent)
            path[depth++] = wsg_stack_at(stacks, at)->key.frame;
        while (result == 0 && depth-- > 0) {
            result = write_frame(out, stacks, wsg_frame_at(stacks, path[depth]));
            putc(depth ? ';' : ' ', out);
        }
        fprintf(out, "%" PRIu64 "\n", wsg_stack_at(stacks, id)->amount);
    }
    free(path);
    return result;
}
