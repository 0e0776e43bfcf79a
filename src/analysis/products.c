#include "analysis/products.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/finding.h"

enum { MOST_DIMENSIONS = 16, INPUTS = 3 };

struct shape {
    double sizes[MOST_DIMENSIONS];
    int count;
};

/* Reads as many of the first inputs as are plain lists of sizes, and leaves the others empty. */
static void read_shapes(const char *text, struct shape *shapes)
{
    text += *text == '[';
    for (int i = 0; i < INPUTS && *(text += strspn(text, ", ")) == '['; i++, text++) {
        struct shape shape = {0};
        for (text++; *text >= '0' && *text <= '9' && shape.count < MOST_DIMENSIONS; text += strspn(text, ", ")) {
            char *end;
            shape.sizes[shape.count++] = (double)strtoull(text, &end, 10);
            text = end;
        }
        if (*text != ']')
            return;
        shapes[i] = shape;
    }
}

/* Counted from the last, and 1 where broadcasting would add it. */
static double size_of(const struct shape *shape, int from_end)
{
    return from_end < shape->count ? shape->sizes[shape->count - 1 - from_end] : 1;
}

static double flop_of(const struct shape *a, const struct shape *b, bool transposed)
{
    const bool by_rows = transposed || b->count == 1;
    if (!a->count || !b->count || size_of(a, 0) != size_of(b, by_rows ? 0 : 1))
        return 0;
    double flop = 2 * size_of(a, 1) * size_of(a, 0) * size_of(b, by_rows ? 1 : 0);
    for (int i = 2; i < WSG_MAX(a->count, b->count); i++)
        flop *= size_of(a, i) == 1 ? size_of(b, i) : size_of(a, i);
    return flop;
}

double wsg_product_flop(const char *op, const char *shapes)
{
    static const struct {
        const char *name;
        int first; /* the input that is the left factor */
    } products[] = {{"mm", 0},     {"bmm", 0},     {"matmul", 0},           {"mv", 0},    {"dot", 0},
                    {"linear", 0}, {"_int_mm", 0}, {"_scaled_mm", 0},       {"addmm", 1}, {"baddbmm", 1},
                    {"addbmm", 1}, {"addmv", 1},   {"_addmm_activation", 1}};
    if (strncmp(op, "aten::", strlen("aten::")) != 0)
        return 0;
    op += strlen("aten::");
    size_t length = strcspn(op, ".");
    length -= length && op[length - 1] == '_';
    for (size_t i = 0; i < WSG_COUNT_OF(products); i++) {
        if (strlen(products[i].name) != length || strncmp(op, products[i].name, length) != 0)
            continue;
        struct shape inputs[INPUTS] = {0};
        read_shapes(shapes, inputs);
        return flop_of(&inputs[products[i].first], &inputs[products[i].first + 1],
                       strcmp(products[i].name, "linear") == 0);
    }
    return 0;
}

bool wsg_is_product_kernel(const char *name)
{
    static const char *const words[] = {"gemm", "gemv", "nvjet", "xmma", "cutlass", "Cijk_A", "dot_kernel", NULL};
    return wsg_holds_any(name, words) && !strcasestr(name, "reduce");
}
