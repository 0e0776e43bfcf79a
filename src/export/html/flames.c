/*
 * The section `flames`: the trees of the icicle and flame graphs, as the parts "flame/time", "flame/samples" and
 * "flame/stacks". These fold framework frames away, and numbered regions into one; where that changes a tree,
 * "flame/NAME/whole" has it unfolded. web/flame/tree.js reads them.
 */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "analysis/activity.h"
#include "analysis/launchers.h"
#include "export/html/html.h"
#include "export/html/json_text.h"
#include "export/stacks.h"

enum { MOST_NODES = 20000 };

enum kind { ALL, REGION, KERNEL, LINE, STALL, CODE, FOREIGN, OPERATOR, BACKWARD, REMARK };
static const char *const kind_names[] = {"all",  "region",  "kernel",   "line",     "stall",
                                         "code", "foreign", "operator", "backward", "remark"};

struct node {
    struct node_key {
        uint64_t parent; /* an index; the root is 0 */
        uint64_t kind, name, file, line;
    } key;
    uint64_t name, label;
    uint64_t amount, second; /* with those of its children */
    bool estimated;
    size_t place;                   /* among those that are written */
    uint64_t left_out, left_amount; /* its children that are not */
};

struct tree {
    struct wsg_stacks *stacks;
    bool of_calls, folds;
    struct wsg_keyed nodes;
    bool folded, out_of_memory;
};

static struct node *node_at(const struct tree *tree, size_t index)
{
    return wsg_keyed_at(&tree->nodes, index);
}

static size_t child(struct tree *tree, struct node_key key, uint64_t label)
{
    struct node *node = wsg_keyed_put(&tree->nodes, &key);
    tree->out_of_memory |= !node;
    if (!node)
        return 0;
    node->name = key.name;
    node->label = label;
    return wsg_keyed_index(&tree->nodes, node);
}

/* "attention.*" for "attention.12"; 0 for a name that does not end in a number like that. */
static uint64_t family_of(struct tree *tree, uint64_t name)
{
    const struct wsg_text text = wsg_strings_get(&tree->stacks->texts, name);
    char family[128];
    size_t stem = text.length;
    while (stem && isdigit((unsigned char)text.bytes[stem - 1]))
        stem--;
    if (stem < 2 || stem == text.length || stem >= sizeof family || !strspn(text.bytes + stem - 1, "._ #"))
        return 0;
    memcpy(family, text.bytes, stem);
    family[stem] = '*';
    const int64_t id = wsg_strings_intern(&tree->stacks->texts, family, stem + 1);
    tree->out_of_memory |= id < 0;
    return id < 0 ? 0 : (uint64_t)id;
}

/* A region keeps its own name until a second of its family joins it. */
static size_t fold_region(struct tree *tree, size_t parent, uint64_t name, uint64_t family)
{
    const struct node_key key = {parent, REGION, family, 0, 0};
    const struct node *known = wsg_keyed_get(&tree->nodes, &key);
    const bool several = known && known->name != name;
    const size_t index = child(tree, key, several ? family : name);
    node_at(tree, index)->name = several ? family : name;
    tree->folded |= several;
    return index;
}

static enum kind kind_of_call(const struct tree *tree, const struct wsg_stack *stack, const struct wsg_frame_key *key)
{
    if (key->type == WSG_LEVEL_FOREIGN)
        return FOREIGN;
    if (key->type == WSG_LEVEL_FUNCTION)
        return stack->second ? KERNEL : CODE; /* only work has launches of its own */
    const char *word = wsg_strings_get(&tree->stacks->texts, key->name).bytes;
    return strcmp(word, "(backward)") == 0 ? BACKWARD : *word == '(' ? REMARK : OPERATOR;
}

/* Returns the node that the stack ends in. A sampled frame is a function at a line, which here are two levels. */
static size_t descend(struct tree *tree, size_t parent, const struct wsg_stack *stack)
{
    const struct wsg_stack_level *frame = wsg_frame_at(tree->stacks, stack->key.frame);
    const struct wsg_frame_key *key = &frame->key;
    const enum kind kind = tree->of_calls                   ? kind_of_call(tree, stack, key)
                           : key->type == WSG_LEVEL_REGION  ? REGION
                           : key->type == WSG_LEVEL_STALL   ? STALL
                           : key->type == WSG_LEVEL_INLINED ? LINE
                                                            : KERNEL;
    if (kind == FOREIGN && tree->folds) {
        tree->folded = true;
        return parent;
    }
    const uint64_t family = kind == REGION && tree->folds ? family_of(tree, key->name) : 0;
    if (family)
        return fold_region(tree, parent, key->name, family);
    if (kind != KERNEL)
        return child(tree, (struct node_key){parent, kind, key->name, key->file, key->line}, frame->label);
    const size_t kernel = child(tree, (struct node_key){parent, KERNEL, key->name, 0, 0}, frame->label);
    return key->file ? child(tree, (struct node_key){kernel, LINE, 0, key->file, key->line}, 0) : kernel;
}

static void add_amounts(struct node *node, uint64_t amount, uint64_t second, bool estimated)
{
    node->amount = wsg_add_saturating(node->amount, amount);
    node->second = wsg_add_saturating(node->second, second);
    node->estimated |= estimated;
}

static int grow(struct tree *tree)
{
    const size_t count = tree->stacks->stacks.count;
    size_t *ends = calloc(count + 1, sizeof *ends); /* by stack */
    if (!ends)
        return -ENOMEM;
    child(tree, (struct node_key){0}, 0);
    for (size_t id = 1; id <= count && !tree->out_of_memory; id++) {
        const struct wsg_stack *stack = wsg_stack_at(tree->stacks, id);
        ends[id] = descend(tree, ends[stack->key.parent], stack);
        add_amounts(node_at(tree, ends[id]), stack->amount, stack->second, stack->estimated || tree->stacks->scaled);
    }
    free(ends);
    for (size_t i = tree->nodes.count; !tree->out_of_memory && i-- > 1;) {
        const struct node *node = node_at(tree, i);
        add_amounts(node_at(tree, node->key.parent), node->amount, node->second, node->estimated);
    }
    return tree->out_of_memory ? -ENOMEM : 0;
}

struct ranked {
    uint64_t amount;
    size_t index;
};

/* The largest first. A parent was made before its children, so it stays before them. */
static int by_amount(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return a->amount != b->amount ? wsg_order_of(b->amount, a->amount) : wsg_order_of(a->index, b->index);
}

/* A text is written where it is first used, and is afterwards the number of that use, from 0. */
struct texts {
    const struct wsg_strings *pool;
    size_t *uses; /* by id, from 1 */
    size_t count;
};

static void write_text(FILE *out, struct texts *texts, uint64_t id)
{
    if (texts->uses[id]) {
        fprintf(out, ",%zu", texts->uses[id] - 1);
        return;
    }
    texts->uses[id] = ++texts->count;
    wsg_put_text(out, ",", wsg_strings_get(texts->pool, id));
}

static void write_nodes(FILE *out, const struct tree *tree, const struct ranked *order, struct texts *texts)
{
    const size_t kept = WSG_MIN(tree->nodes.count, MOST_NODES);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        struct node *node = node_at(tree, order[i].index), *parent = node_at(tree, node->key.parent);
        node->place = i;
        parent->left_out += i >= kept;
        parent->left_amount = wsg_add_saturating(parent->left_amount, i >= kept ? node->amount : 0);
    }
    fprintf(out, ",\"left_out\":%zu,\"nodes\":[", tree->nodes.count - kept);
    for (size_t i = 0; i < kept; i++) {
        const struct node *node = node_at(tree, order[i].index);
        fprintf(out, "%s[%zu,\"%s\"", i ? "," : "", node_at(tree, node->key.parent)->place, kind_names[node->key.kind]);
        write_text(out, texts, node->label);
        write_text(out, texts, node->name);
        write_text(out, texts, node->key.file);
        fprintf(out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%d,%" PRIu64 ",%" PRIu64 "]", node->key.line, node->amount,
                node->second, node->estimated, node->left_out, node->left_amount);
    }
    putc(']', out);
}

static int write_tree(struct wsg_html *page, const char *name, struct tree *tree)
{
    const struct wsg_stacks *stacks = tree->stacks;
    tree->nodes = WSG_KEYED_OF(struct node);
    struct ranked *order = grow(tree) == 0 ? calloc(tree->nodes.count, sizeof *order) : NULL;
    struct texts texts = {&stacks->texts, calloc(stacks->texts.count + 1, sizeof *texts.uses), 0};
    FILE *out = order && texts.uses ? wsg_html_part(page, "flame/%s%s", name, tree->folds ? "" : "/whole") : NULL;
    const int result = out ? 0 : -ENOMEM;
    if (out) {
        /* However samples are shared among regions, the sum over all regions is exact. */
        node_at(tree, 0)->estimated &= !stacks->sampled || page->study.filter->regions;
        for (size_t i = 0; i < tree->nodes.count; i++)
            order[i] = (struct ranked){node_at(tree, i)->amount, i};
        qsort(order, tree->nodes.count, sizeof *order, by_amount);
        fprintf(out, "{\"sampled\":%s", stacks->sampled ? "true" : "false");
        wsg_put_string(out, ",\"remark\":", stacks->sampled ? stacks->remarks.regions : "");
        write_nodes(out, tree, order, &texts);
        putc('}', out);
        fclose(out);
    }
    free(order);
    free(texts.uses);
    wsg_keyed_free(&tree->nodes);
    return result;
}

static int write_subject(struct wsg_html *page, enum wsg_profile_subject subject, const char *name,
                         struct wsg_error *error)
{
    const struct wsg_study *study = &page->study;
    /* Samples that a table has read would join a tree of time. */
    struct wsg_profile unread = {0}, *profile = subject == WSG_PROFILE_BEST ? study->profile : &unread;
    struct wsg_stacks stacks;
    int result = wsg_stacks_gather(&stacks, study->recording, study->names, study->filter, profile, subject, error);
    struct tree tree = {&stacks, subject == WSG_PROFILE_STACKS, .folds = true};
    if (result == 0 && stacks.stacks.count)
        result = write_tree(page, name, &tree);
    tree.folds = false;
    if (result == 0 && tree.folded)
        result = write_tree(page, name, &tree);
    wsg_stacks_free(&stacks);
    return result;
}

/* The part "limits": where the plot of the kernels' counters draws its lines. */
static int write_limits(struct wsg_html *page)
{
    FILE *out = wsg_html_part(page, "limits");
    if (!out)
        return -ENOMEM;
    fprintf(out, "{\"dram_busy\":%d,\"tensor_active\":%d,\"sm_issue\":%d}", WSG_DRAM_BUSY_LIMIT,
            WSG_TENSOR_ACTIVE_LIMIT, WSG_SM_ISSUE_LIMIT);
    fclose(out);
    return 0;
}

static int write_flames(void *state, struct wsg_html *page, struct wsg_error *error)
{
    (void)state;
    int result = write_subject(page, WSG_PROFILE_REGIONS, "time", error);
    if (result == 0 && wsg_has_pc_samples(page->study.recording))
        result = write_subject(page, WSG_PROFILE_BEST, "samples", error);
    if (result == 0 && wsg_has_stacks(page->study.recording))
        result = write_subject(page, WSG_PROFILE_STACKS, "stacks", error);
    return result < 0 ? result : write_limits(page);
}

const struct wsg_section wsg_flames_section = {.name = "flames", .write = write_flames};
