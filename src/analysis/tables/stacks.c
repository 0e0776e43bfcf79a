/* The table `stacks`: GPU time by the line that launched it. */
#include <errno.h>
#include <string.h>

#include "analysis/finding.h"
#include "analysis/launchers.h"
#include "analysis/sites.h"

enum {
    SITE,
    BACKWARD = SITE + WSG_SITE_COLUMN_COUNT,
    GPU,
    SHARE,
    KERNELS,
    OTHERS,
    KERNEL,
    SEEN,
    ESTIMATED,
    STACKS,
    STACK,
    COLUMNS
};

static const struct wsg_column columns[COLUMNS] = {
    [SITE] = WSG_SITE_COLUMNS,
    [BACKWARD] = {"backward", WSG_TYPE_BOOLEAN, WSG_IF_ANY, NULL},
    [GPU] = {"gpu_ns", WSG_TYPE_NANOSECONDS, WSG_ESSENTIAL, "GPU time"},
    [SHARE] = {"share_percent", WSG_TYPE_PERCENT, WSG_ESSENTIAL, NULL},
    [KERNELS] = {"kernels", WSG_TYPE_COUNT, WSG_ESSENTIAL, NULL},
    [OTHERS] = {"copies_and_memsets", WSG_TYPE_COUNT, WSG_DETAIL, "others"},
    [KERNEL] = {"top_kernel", WSG_TYPE_SYMBOL, WSG_USEFUL, "mostly"},
    [SEEN] = {"seen", WSG_TYPE_COUNT, WSG_SPELT_OUT, NULL},
    [ESTIMATED] = {"estimated", WSG_TYPE_BOOLEAN, WSG_SPELT_OUT, NULL},
    [STACKS] = {"stacks", WSG_TYPE_COUNT, WSG_SPELT_OUT, NULL},
    [STACK] = {"stack", WSG_TYPE_PATH, WSG_SPELT_OUT, NULL},
};

struct line {
    struct line_key {
        uint32_t site, backward, stack;
    } key;
    struct wsg_launched sum;
    uint64_t stacks;
    struct top {
        double ns;
        uint64_t id;
    } stack, kernel;
};

/* A line's time under one stack, or in one kernel. */
struct part {
    struct part_key {
        uint64_t line, of_stack, id;
    } key;
    double ns;
};

struct stacks {
    struct wsg_keyed launchers, lines, parts;
    struct wsg_launched all;
};

static bool add_part(struct stacks *stacks, struct line *line, bool of_stack, uint64_t id, double ns)
{
    const size_t known = stacks->parts.count;
    struct part *part =
        wsg_keyed_put(&stacks->parts, &(struct part_key){wsg_keyed_index(&stacks->lines, line), of_stack, id});
    if (!part)
        return false;
    struct top *top = of_stack ? &line->stack : &line->kernel;
    line->stacks += of_stack && id && stacks->parts.count > known;
    if ((part->ns += ns) >= top->ns)
        *top = (struct top){part->ns, id};
    return true;
}

static bool add(struct stacks *stacks, struct wsg_names *names, const struct wsg_launcher *launcher)
{
    const uint32_t stack = wsg_launcher_stack(launcher);
    const struct line_key key = {wsg_stack_site(names, stack), launcher->key.forward_stack != 0,
                                 names->site_options.by_stack ? stack : 0};
    struct line *line = wsg_keyed_put(&stacks->lines, &key);
    if (!line)
        return false;
    wsg_launched_add(&line->sum, &launcher->sum);
    wsg_launched_add(&stacks->all, &launcher->sum);
    return add_part(stacks, line, true, stack, launcher->sum.ns) &&
           add_part(stacks, line, false, (uint64_t)launcher->key.name * WSG_WORK_TYPE_COUNT + launcher->key.type,
                    launcher->sum.ns);
}

static void fill(const struct stacks *stacks, struct wsg_names *names, const struct line *line, struct wsg_cell *row)
{
    wsg_site_fill(names, line->key.site, row + SITE);
    row[BACKWARD] = wsg_cell_integer(line->key.backward);
    row[GPU] = wsg_launched_cell(&line->sum, line->sum.ns);
    row[SHARE] = wsg_cell_real(stacks->all.ns > 0 ? 100 * line->sum.ns / stacks->all.ns : NAN);
    row[SHARE].estimated = line->sum.estimated && row[SHARE].known;
    row[KERNELS] = wsg_launched_cell(&line->sum, line->sum.kernels);
    row[OTHERS] = wsg_launched_cell(&line->sum, WSG_MAX(line->sum.pieces - line->sum.kernels, 0));
    row[KERNEL] = wsg_cell_text(
        wsg_names_work(names, line->kernel.id % WSG_WORK_TYPE_COUNT, line->kernel.id / WSG_WORK_TYPE_COUNT));
    row[SEEN] = wsg_cell_integer(line->sum.seen);
    row[ESTIMATED] = wsg_cell_integer(line->sum.estimated);
    row[STACKS] = wsg_cell_integer(line->stacks);
    if (line->stack.id)
        row[STACK] = wsg_cell_text(wsg_stack_text(names, line->stack.id));
}

static bool is_only_autograds(struct wsg_names *names, const struct line *line)
{
    return wsg_site_get(names, line->key.site).nearness < WSG_SITE_PACKAGE &&
           strstr(wsg_stack_text(names, line->stack.id).bytes, "autograd::Engine::");
}

static void remark(const struct stacks *stacks, const struct wsg_study *study, struct wsg_table *table)
{
    const struct line *lines = stacks->lines.items;
    const char *advice = "";
    bool stackless = false, backward = false, on_autograd = false;
    for (size_t i = 0; i < stacks->lines.count; i++) {
        stackless |= !lines[i].key.site;
        backward |= lines[i].key.backward;
        on_autograd |= is_only_autograds(study->names, &lines[i]);
        advice = *advice ? advice : wsg_site_advice(study->names, lines[i].key.site);
    }
    struct wsg_prose prose = {""};
    if (stacks->all.estimated)
        wsg_say(&prose, " Estimates (~) are scaled up from the launches that were %s; the column 'seen' counts those.",
                wsg_has_estimates(study->recording, study->filter) ? "traced with a stack" : "sampled");
    if (stackless)
        wsg_say(&prose, " Work has no stack if its launch or its graph's capture was not seen, or no launch of its "
                        "kernel was sampled.");
    if (on_autograd && !backward && !study->filter->active)
        wsg_say(&prose, " Backward work has no line of yours; 'record --stacks --annotate torch' gives it that of its "
                        "forward operator.");
    wsg_say(&prose, "%s", advice);
    if (*prose.text)
        table->remark = wsg_cell_copy(table, prose.text + 1).text;
}

static int read_alone(void *state, const struct wsg_study *study, struct wsg_table *table, struct wsg_error *error)
{
    struct stacks *stacks = state;
    *stacks = (struct stacks){.lines = WSG_KEYED_OF(struct line), .parts = WSG_KEYED_OF(struct part)};
    if (!wsg_has_stacks(study->recording)) {
        table->remark = "'warpsight record --stacks' ties each kernel to the line that launched it.";
        return 0;
    }
    const int result = wsg_launchers_gather(&stacks->launchers, study->recording, study->filter, WSG_BY_STACK, error);
    if (result < 0)
        return result;
    for (size_t i = 0; i < stacks->launchers.count; i++)
        if (!add(stacks, study->names, wsg_keyed_at(&stacks->launchers, i)))
            return -ENOMEM;
    struct wsg_cell *row;
    for (size_t i = 0; i < stacks->lines.count && (row = wsg_table_add_row(table)); i++)
        fill(stacks, study->names, wsg_keyed_at(&stacks->lines, i), row);
    remark(stacks, study, table);
    return 0;
}

static void release(void *state)
{
    struct stacks *stacks = state;
    wsg_keyed_free(&stacks->launchers);
    wsg_keyed_free(&stacks->lines);
    wsg_keyed_free(&stacks->parts);
}

const struct wsg_analysis wsg_stacks_analysis = {
    .name = "stacks",
    .about = "GPU time by the line that launched it",
    .columns = columns,
    .column_count = COLUMNS,
    .largest_by = "gpu_ns",
    .state_bytes = sizeof(struct stacks),
    .read_alone = read_alone,
    .release = release,
};
