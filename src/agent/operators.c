#include "agent/operators.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "agent/journal.h"
#include "agent/stacks.h"
#include "base/array.h"

enum { DEEPEST = 32, NAME_BYTES = 96, INLINE_DIMENSIONS = 5, MOST_DIMENSIONS = 16, MOST_NODES_OF_ONE = 64 };

/* Autograd's range around a node and the sums of its gradients, and c10d's within each collective. */
#define AROUND_NODE "autograd::engine::evaluate_function: "
#define WITHIN_COLLECTIVE "record_param_comms"

/* c10::IValue */
enum { NONE_TAG };
struct value {
    const char *object;
    uint32_t tag;
};

/* PyTorch frees an operator's inputs before it runs, so their sizes are copied. */
struct operator_call {
    const void *record;
    uint64_t first_sequence, nodes_written; /* of the nodes made within it */
    uint64_t node;                          /* that it runs for in a backward pass; see wsg_autograd_node */
    uint64_t kernels;                       /* that it has launched itself */
    uint32_t name_bytes, token_count;
    char name[NAME_BYTES];
    int64_t tokens[WSG_MOST_SHAPE_TOKENS];
};

struct open_operators {
    size_t count;
    bool captured; /* a graph's node was made within the outermost */
    struct operator_call calls[DEEPEST];
};

static struct wsg_torch torch;
static pthread_key_t key;
static _Thread_local struct open_operators *own;

static void free_own(void *operators)
{
    own = NULL;
    free(operators);
}

static struct open_operators *make_own(void)
{
    const int saved_errno = errno;
    own = calloc(1, sizeof *own);
    if (own && pthread_setspecific(key, own) != 0)
        free_own(own);
    errno = saved_errno;
    return own;
}

static uint64_t word_at(const void *object, uint64_t offset)
{
    return *(const uint64_t *)((const char *)object + offset);
}

static const void *pointer_at(const void *object, uint64_t offset)
{
    return *(const void *const *)((const char *)object + offset);
}

static void add_token(struct operator_call *call, int64_t token)
{
    call->tokens[call->token_count++] = token;
}

/* If there is no room for another tensor and all closing brackets, says so in the shapes. */
static bool has_room(struct operator_call *call, size_t kept)
{
    const bool room = call->token_count + MOST_DIMENSIONS + kept < WSG_MOST_SHAPE_TOKENS;
    if (!room)
        add_token(call, WSG_SHAPE_MORE);
    return room;
}

/* Read in place: PyTorch's own accessors throw for symbolic sizes, and call Python for some subclasses. */
static void add_sizes(struct operator_call *call, const struct value *value)
{
    add_token(call, WSG_SHAPE_OPEN);
    if (value->tag == torch.tensor_tag && value->object != torch.undefined_tensor) {
        const uint64_t count = word_at(value->object, torch.tensor_sizes);
        const int64_t *sizes = (const int64_t *)(value->object + torch.tensor_sizes) + 1;
        if (count > INLINE_DIMENSIONS)
            sizes = pointer_at(sizes, 0);
        for (uint64_t i = 0; i < WSG_MIN(count, MOST_DIMENSIONS); i++)
            add_token(call,
                      i == MOST_DIMENSIONS - 1 && count > MOST_DIMENSIONS ? WSG_SHAPE_MORE : WSG_MAX(sizes[i], 0));
    }
    add_token(call, WSG_SHAPE_CLOSE);
}

static void add_list(struct operator_call *call, const char *list)
{
    const struct value *item = pointer_at(list, torch.list_items), *end = pointer_at(list, torch.list_items + 8);
    add_token(call, WSG_SHAPE_OPEN);
    for (; item != end && (item->tag == torch.tensor_tag || item->tag == NONE_TAG) && has_room(call, 8); item++)
        add_sizes(call, item);
    add_token(call, WSG_SHAPE_CLOSE);
}

static void add_inputs(struct operator_call *call, const void *record)
{
    const struct value *inputs = pointer_at(record, torch.record_inputs);
    call->token_count = 0;
    for (uint64_t i = 0, count = word_at(record, torch.record_inputs + 8); i < count && has_room(call, 4); i++) {
        if (inputs[i].tag == torch.list_tag)
            add_list(call, inputs[i].object);
        else
            add_sizes(call, &inputs[i]);
    }
}

static struct operator_call *begin(const void *record)
{
    struct open_operators *open = !wsg_stacks_are_wanted() ? NULL : own ? own : make_own();
    if (!open || open->count == DEEPEST)
        return NULL;
    const char *name = torch.name(record);
    if (name[0] == WITHIN_COLLECTIVE[0] && strcmp(name, WITHIN_COLLECTIVE) == 0)
        return NULL;
    struct operator_call *call = &open->calls[open->count];
    call->record = record;
    call->first_sequence = torch.next_sequence();
    call->nodes_written = call->kernels = 0;
    call->node = open->count ? call[-1].node : 0;
    call->name_bytes = (uint32_t)strnlen(name, NAME_BYTES);
    memcpy(call->name, name, call->name_bytes);
    add_inputs(call, record);
    open->captured &= open->count != 0;
    open->count++;
    return call;
}

static void **start(void **context, const void *record)
{
    begin(record);
    *context = NULL;
    return context;
}

static void **start_backward(void **context, const void *record)
{
    struct operator_call *call = begin(record);
    *context = NULL;
    if (!call)
        return context;
    const uint64_t sequence = word_at(record, torch.record_sequence); /* a leaf's node has none */
    call->node = sequence == UINT64_MAX ? 0 : wsg_autograd_node(word_at(record, torch.record_forward_thread), sequence);
    if (call != own->calls && call[-1].name_bytes > strlen(AROUND_NODE) &&
        memcmp(call[-1].name, AROUND_NODE, strlen(AROUND_NODE)) == 0)
        call[-1].node = call->node;
    return context;
}

static void write_nodes(uint64_t first_sequence, uint64_t count)
{
    wsg_stacks_take();
    struct wsg_journal_slot slot = wsg_journal_begin(WSG_ENTRY_FORWARD, sizeof(struct wsg_id_entry));
    struct wsg_id_entry *entry = slot.entry;
    if (!entry)
        return;
    entry->entry.detail = (uint16_t)WSG_MIN(count, MOST_NODES_OF_ONE);
    entry->id = wsg_autograd_node(torch.thread(), first_sequence);
    wsg_journal_commit(slot);
}

/* The stack at an operator's end has the lines that it had at its start, and only now is it known to be needed. */
static void end(const void *record, void *context)
{
    (void)context;
    struct open_operators *open = own;
    size_t count = open ? open->count : 0;
    while (count && open->calls[count - 1].record != record)
        count--;
    if (!count)
        return;
    open->count = --count;
    const struct operator_call *call = &open->calls[count];
    const uint64_t nodes = torch.next_sequence() - call->first_sequence;
    if (nodes > call->nodes_written && wsg_stacks_are_wanted() && (open->captured || wsg_stacks_are_affordable()))
        write_nodes(call->first_sequence, nodes);
    if (count)
        open->calls[count - 1].nodes_written += nodes;
}

const struct wsg_torch_callbacks *wsg_operators_follow(const struct wsg_torch *given)
{
    static const struct wsg_torch_callbacks callbacks = {start, start_backward, end};
    if (!torch.name && pthread_key_create(&key, free_own) != 0)
        return NULL;
    torch = *given;
    return &callbacks;
}

void wsg_operators_count_kernel(void)
{
    struct open_operators *open = own;
    if (open && open->count)
        open->calls[open->count - 1].kernels++;
}

void wsg_operators_write(bool for_node)
{
    struct open_operators *open = own;
    if (!open || !open->count)
        return;
    open->captured |= for_node;
    const struct operator_call *call = &open->calls[open->count - 1];
    const size_t token_bytes = call->token_count * sizeof *call->tokens;
    struct wsg_journal_slot slot =
        wsg_journal_begin(WSG_ENTRY_OPERATOR, sizeof(struct wsg_operator_entry) + token_bytes + call->name_bytes);
    struct wsg_operator_entry *entry = slot.entry;
    if (!entry)
        return;
    entry->entry.detail = call->kernels > 1;
    *entry = (struct wsg_operator_entry){entry->entry, call->node, call->token_count, call->name_bytes};
    memcpy(entry->tokens, call->tokens, token_bytes);
    memcpy(entry->tokens + call->token_count, call->name, call->name_bytes);
    wsg_journal_commit(slot);
}
