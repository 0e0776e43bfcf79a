/* The table `operators`: GPU time by a framework's operator and its inputs' shapes. */
#include <errno.h>

#include "analysis/estimator.h"
#include "analysis/launchers.h"
#include "analysis/products.h"

enum { OPERATOR, SHAPES, GPU, SHARE, KERNELS, CALLS, FLOP, TFLOPS, KERNEL, ESTIMATED, COLUMNS };

static const struct wsg_column columns[COLUMNS] = {
    [OPERATOR] = {"operator", WSG_TYPE_PATH, WSG_ESSENTIAL, NULL},
    [SHAPES] = {"shapes", WSG_TYPE_SYMBOL, WSG_ESSENTIAL, NULL},
    [GPU] = {"gpu_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, "GPU time"},
    [SHARE] = {"share_percent", WSG_TYPE_PERCENT, WSG_ESSENTIAL, NULL},
    [KERNELS] = {"kernels", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},
    [CALLS] = {"products", WSG_TYPE_COUNT, WSG_SPELT_OUT, NULL},
    [FLOP] = {"flop", WSG_TYPE_COUNT, WSG_SPELT_OUT, "FLOP each"},
    [TFLOPS] = {"tflops", WSG_TYPE_REAL, WSG_IF_ANY, "TFLOP/s"},
    [KERNEL] = {"top_kernel", WSG_TYPE_SYMBOL, WSG_DETAIL, "mostly"},
    [ESTIMATED] = {"estimated", WSG_TYPE_BOOLEAN, WSG_SPELT_OUT, NULL},
};

/* Its key's `kernel` is 0 for the sum of all, and else tells one kernel's part. */
struct use {
    struct use_key {
        uint64_t op, shapes, kernel;
    } key;
    struct wsg_launched sum;
    double products;
    struct wsg_launched top;
    uint32_t top_type, top_name;
};

struct operators {
    struct wsg_keyed launchers, uses;
    double all_ns;
    bool any;
};

static bool add(struct operators *operators, const struct wsg_recording *recording, const struct wsg_launcher *launcher)
{
    const struct wsg_launcher_key *key = &launcher->key;
    struct use *use =
        wsg_keyed_put(&operators->uses, &(struct use_key){key->op, key->shapes,
                                                          (uint64_t)key->name * WSG_WORK_TYPE_COUNT + key->type + 1});
    if (!use)
        return false;
    wsg_launched_add(&use->sum, &launcher->sum);
    const struct wsg_launched part = use->sum;
    use = wsg_keyed_put(&operators->uses, &(struct use_key){key->op, key->shapes, 0});
    if (!use)
        return false;
    wsg_launched_add(&use->sum, &launcher->sum);
    if (part.ns >= use->top.ns) {
        use->top = part;
        use->top_type = key->type;
        use->top_name = key->name;
    }
    if (wsg_is_product_kernel(wsg_strings_get(&recording->strings, key->name).bytes))
        use->products += launcher->sum.kernels;
    operators->all_ns += launcher->sum.ns;
    operators->any |= key->op != 0;
    return true;
}

/* Each count can only be too high: a call may have several product kernels, and an imported trace marks no followers.
 */
static double calls_of(const struct use *use)
{
    return fmin(use->products > 0 ? use->products : use->top.kernels, use->sum.kernels - use->sum.followers);
}

static void fill(const struct operators *operators, const struct wsg_study *study, const struct use *use,
                 struct wsg_cell *row)
{
    const struct wsg_text op = wsg_strings_get(&study->recording->strings, use->key.op);
    const struct wsg_text shapes = wsg_strings_get(&study->recording->strings, use->key.shapes);
    row[OPERATOR] = use->key.op ? wsg_cell_text(op) : wsg_cell_word("(no operator)");
    if (shapes.length)
        row[SHAPES] = wsg_cell_text(shapes);
    row[GPU] = wsg_launched_cell(&use->sum, use->sum.ns);
    row[SHARE] = wsg_cell_real(operators->all_ns > 0 ? 100 * use->sum.ns / operators->all_ns : NAN);
    row[KERNELS] = wsg_launched_cell(&use->sum, use->sum.kernels);
    row[KERNEL] = wsg_cell_text(wsg_names_work(study->names, use->top_type, use->top_name));
    row[ESTIMATED] = wsg_cell_integer(use->sum.estimated);
    const double flop = wsg_product_flop(op.bytes, shapes.bytes), calls = calls_of(use);
    if (flop > 0 && calls > 0 && use->sum.ns > 0) {
        row[CALLS] = wsg_launched_cell(&use->sum, calls);
        row[FLOP] = wsg_cell_integer(wsg_rounded(flop));
        row[TFLOPS] = wsg_cell_real(flop * calls / use->sum.ns / 1000);
    }
    if (use->sum.estimated) {
        row[SHARE] = wsg_cell_estimated(row[SHARE]);
        row[TFLOPS] = wsg_cell_estimated(row[TFLOPS]);
    }
}

static bool may_have_operators(const struct wsg_recording *recording)
{
    for (size_t i = 0; i < recording->stream_count; i++)
        if (wsg_recording_fact(recording, i, "imported_from"))
            return true;
    return wsg_has_stacks(recording);
}

static int read_alone(void *state, const struct wsg_study *study, struct wsg_table *table, struct wsg_error *error)
{
    struct operators *operators = state;
    operators->uses = WSG_KEYED_OF(struct use);
    const int result =
        may_have_operators(study->recording)
            ? wsg_launchers_gather(&operators->launchers, study->recording, study->filter, WSG_BY_OPERATOR, error)
            : 0;
    if (result < 0)
        return result;
    for (size_t i = 0; i < operators->launchers.count; i++)
        if (!add(operators, study->recording, wsg_keyed_at(&operators->launchers, i)))
            return -ENOMEM;
    if (!operators->any)
        table->remark = "'warpsight record --stacks --annotate torch' records PyTorch's operators and their shapes.";
    for (size_t i = 0; operators->any && i < operators->uses.count; i++) {
        const struct use *use = wsg_keyed_at(&operators->uses, i);
        struct wsg_cell *row = use->key.kernel ? NULL : wsg_table_add_row(table);
        if (row)
            fill(operators, study, use, row);
    }
    return 0;
}

static void release(void *state)
{
    struct operators *operators = state;
    wsg_keyed_free(&operators->launchers);
    wsg_keyed_free(&operators->uses);
}

const struct wsg_analysis wsg_operators_analysis = {
    .name = "operators",
    .about = "GPU time by PyTorch's operator and input shapes, with FLOP/s for matrix products",
    .columns = columns,
    .column_count = COLUMNS,
    .largest_by = "gpu_ns",
    .state_bytes = sizeof(struct operators),
    .read_alone = read_alone,
    .release = release,
};
