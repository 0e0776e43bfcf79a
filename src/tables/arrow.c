/*
 * Exports a result through Arrow's C data and stream interfaces. A consumer may move a child out and release its parent
 * first, so no child points into its parent's memory.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tables/failure.h"
#include "tables/result.h"

static int out_of_memory(void)
{
    return wsg_failure_set(ENOMEM, "out of memory for the Arrow export");
}

static int missing_argument(void)
{
    return wsg_failure_set(EINVAL, "an export needs a result from wsg_tables_compute and a struct to fill in");
}

static const char *format_of(enum wsg_type type)
{
    switch (type) {
    case WSG_TYPE_ID:
        return "L";
    case WSG_TYPE_BOOLEAN:
        return "b";
    case WSG_TYPE_PERCENT:
    case WSG_TYPE_MARGIN:
    case WSG_TYPE_JOULES:
    case WSG_TYPE_WATTS:
    case WSG_TYPE_REAL:
        return "g";
    default:
        return wsg_type_is_text(type) ? "U" : "l";
    }
}

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    free((void *)schema->children);
    free(schema->private_data);
    schema->release = NULL;
}

int wsg_result_schema(const struct wsg_result *result, struct ArrowSchema *schema)
{
    if (schema)
        *schema = (struct ArrowSchema){0};
    if (!result || !schema)
        return missing_argument();
    struct ArrowSchema *fields = calloc(result->column_count, sizeof *fields);
    struct ArrowSchema **children = (struct ArrowSchema **)calloc(result->column_count, sizeof(void *));
    if (!fields || !children) {
        free(fields);
        free((void *)children);
        return out_of_memory();
    }
    bool named = true;
    for (size_t i = 0; i < result->column_count; i++) {
        char *name = strdup(result->columns[i].name); /* a query's names go with its result */
        named &= name != NULL;
        children[i] = &fields[i];
        fields[i] = (struct ArrowSchema){.format = format_of(result->columns[i].type),
                                         .name = name,
                                         .flags = ARROW_FLAG_NULLABLE,
                                         .release = release_schema,
                                         .private_data = name};
    }
    *schema = (struct ArrowSchema){.format = "+s",
                                   .name = "",
                                   .n_children = (int64_t)result->column_count,
                                   .children = children,
                                   .release = release_schema,
                                   .private_data = fields};
    if (!named)
        release_schema(schema);
    return named ? 0 : out_of_memory();
}

/* What one exported array owns. */
struct share {
    struct wsg_result *result;
    const void *buffers[3];
    struct ArrowArray children[];
};

static void release_array(struct ArrowArray *array)
{
    struct share *share = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++)
        if (share->children[i].release)
            share->children[i].release(&share->children[i]);
    wsg_result_free(share->result);
    free((void *)array->children);
    free(share);
    array->release = NULL;
}

/* Makes an array without nulls or values, with room for its children. Returns NULL when memory runs out. */
static struct share *start_array(struct wsg_result *result, size_t children, struct ArrowArray *array)
{
    struct share *share = calloc(1, sizeof *share + children * sizeof *share->children);
    if (!share)
        return NULL;
    share->result = wsg_result_hold(result);
    *array = (struct ArrowArray){.length = (int64_t)result->rows,
                                 .n_buffers = 1,
                                 .n_children = (int64_t)children,
                                 .buffers = share->buffers,
                                 .release = release_array,
                                 .private_data = share};
    return share;
}

static bool export_column(struct wsg_result *result, size_t index, struct ArrowArray *array)
{
    const struct wsg_result_column *column = &result->data[index];
    if (!start_array(result, 0, array))
        return false;
    array->null_count = (int64_t)column->nulls;
    array->n_buffers = wsg_type_is_text(result->columns[index].type) ? 3 : 2;
    array->buffers[0] = column->nulls ? column->validity.bytes : NULL;
    array->buffers[1] = column->values.bytes;
    array->buffers[2] = column->text.bytes;
    return true;
}

int wsg_result_array(struct wsg_result *result, struct ArrowArray *array)
{
    if (array)
        *array = (struct ArrowArray){0};
    if (!result || !array)
        return missing_argument();
    struct share *share = start_array(result, result->column_count, array);
    if (!share)
        return out_of_memory();
    array->children = (struct ArrowArray **)calloc(result->column_count, sizeof(void *));
    bool made = array->children != NULL;
    for (size_t i = 0; i < result->column_count && made; i++) {
        array->children[i] = &share->children[i];
        made = export_column(result, i, &share->children[i]);
    }
    if (!made)
        release_array(array);
    return made ? 0 : out_of_memory();
}

struct cursor {
    struct wsg_result *result;
    bool done;
};

/* A stream's callbacks return a positive errno. */
static int stream_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    const struct cursor *cursor = stream->private_data;
    return -wsg_result_schema(cursor->result, schema);
}

static int stream_next(struct ArrowArrayStream *stream, struct ArrowArray *array)
{
    struct cursor *cursor = stream->private_data;
    *array = (struct ArrowArray){0};
    int result = cursor->done ? 0 : wsg_result_array(cursor->result, array);
    cursor->done = result == 0;
    return -result;
}

static const char *stream_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return *wsg_tables_last_error() ? wsg_tables_last_error() : NULL;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    struct cursor *cursor = stream->private_data;
    wsg_result_free(cursor->result);
    free(cursor);
    stream->release = NULL;
}

int wsg_result_stream(struct wsg_result *result, struct ArrowArrayStream *stream)
{
    if (stream)
        *stream = (struct ArrowArrayStream){0};
    if (!result || !stream)
        return missing_argument();
    struct cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor)
        return out_of_memory();
    cursor->result = wsg_result_hold(result);
    *stream = (struct ArrowArrayStream){stream_schema, stream_next, stream_error, release_stream, cursor};
    return 0;
}
