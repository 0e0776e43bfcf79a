#include "export/stacks.h"

#include <errno.h>
#include <stdlib.h>

#include "analysis/analysis.h"
#include "analysis/estimator.h"
#include "analysis/launchers.h"
#include "analysis/memory.h"
#include "base/shorten.h"
#include "base/units.h"
#include "export/stacks_lines.h"

struct work_stack {
    uint64_t id;
    double untraced_ns, untraced; /* that its work stands for under a budget */
};

struct wsg_gathering {
    struct wsg_stacks *stacks;
    struct wsg_names *names;
    uint64_t *region_stacks; /* by region; 0 until it is needed */
    struct wsg_map work_stacks;
    uint64_t total, estimated, untimed;
    bool by_line, scaled, out_of_memory;
};

static uint64_t intern(struct wsg_gathering *gathering, struct wsg_text text)
{
    int64_t id = wsg_strings_intern(&gathering->stacks->texts, text.bytes, text.length);
    gathering->out_of_memory |= id < 0;
    return id < 0 ? 0 : (uint64_t)id;
}

static uint64_t intern_name(struct wsg_gathering *gathering, struct wsg_text name)
{
    return intern(gathering, name.length ? name : (struct wsg_text){"(unnamed)", strlen("(unnamed)")});
}

/* These two return 0 when memory runs out. */

static uint64_t frame_of(struct wsg_gathering *gathering, struct wsg_frame_key key)
{
    const struct wsg_stack_level *frame = wsg_keyed_put(&gathering->stacks->frames, &key);
    gathering->out_of_memory |= !frame;
    return frame ? wsg_keyed_index(&gathering->stacks->frames, frame) + 1 : 0;
}

static uint64_t push(struct wsg_gathering *gathering, uint64_t parent, uint64_t frame)
{
    const struct wsg_stack *stack = wsg_keyed_put(&gathering->stacks->stacks, &(struct wsg_stack_key){parent, frame});
    gathering->out_of_memory |= !stack;
    return stack ? wsg_keyed_index(&gathering->stacks->stacks, stack) + 1 : 0;
}

static uint64_t named_frame(struct wsg_gathering *gathering, enum wsg_stack_level_type type, struct wsg_text name)
{
    return frame_of(gathering, (struct wsg_frame_key){type, .name = intern_name(gathering, name)});
}

static uint64_t push_remark(struct wsg_gathering *gathering, const char *remark)
{
    return push(gathering, 0, named_frame(gathering, WSG_LEVEL_REGION, (struct wsg_text){remark, strlen(remark)}));
}

static uint64_t stack_of_region(struct wsg_gathering *gathering, uint64_t region)
{
    if (!region || gathering->region_stacks[region])
        return gathering->region_stacks[region];
    const struct wsg_recording *recording = gathering->names->recording;
    uint32_t path[WSG_PATH_LEVELS];
    size_t levels = 0;
    uint64_t outer = region;
    for (; outer && levels < WSG_PATH_LEVELS; outer = recording->regions[outer].parent)
        path[levels++] = recording->regions[outer].name;
    uint64_t stack = outer ? push_remark(gathering, "(outer levels)") : 0;
    while (levels-- > 0)
        stack = push(gathering, stack,
                     named_frame(gathering, WSG_LEVEL_REGION, wsg_strings_get(&recording->strings, path[levels])));
    return gathering->region_stacks[region] = stack;
}

static void add_to(struct wsg_gathering *gathering, uint64_t id, uint64_t amount, uint64_t second, bool estimated)
{
    if (gathering->out_of_memory)
        return;
    struct wsg_stack *stack = wsg_keyed_at(&gathering->stacks->stacks, id - 1);
    stack->amount = wsg_add_saturating(stack->amount, amount);
    stack->second = wsg_add_saturating(stack->second, second);
    stack->estimated |= estimated;
    gathering->total = wsg_add_saturating(gathering->total, amount);
    gathering->estimated = wsg_add_saturating(gathering->estimated, estimated ? amount : 0);
}

uint64_t wsg_gathering_push(struct wsg_gathering *gathering, uint64_t parent, enum wsg_stack_level_type type,
                            struct wsg_text name, struct wsg_text file, uint64_t line)
{
    const struct wsg_frame_key key = {type, intern_name(gathering, name), intern(gathering, file), line, 0};
    return push(gathering, parent, frame_of(gathering, key));
}

void wsg_gathering_add(struct wsg_gathering *gathering, uint64_t stack, uint64_t amount, uint64_t second)
{
    add_to(gathering, stack ? stack : push_remark(gathering, "(no stack)"), amount, second, false);
}

static int add_work(void *context, size_t stream, const struct wsg_batch *batch)
{
    (void)stream;
    struct wsg_gathering *gathering = context;
    const uint64_t *const *column = batch->column;
    for (size_t row = 0; row < batch->rows && !gathering->out_of_memory; row++) {
        uint64_t type = WSG_MIN(column[WSG_WORK_TYPE][row], WSG_COPY_OTHER), region = column[WSG_WORK_REGION][row];
        uint64_t name = column[WSG_WORK_NAME][row];
        struct work_stack *stack = wsg_map_put(&gathering->work_stacks,
                                               region << 32 | (type == WSG_KERNEL ? WSG_WORK_TYPE_COUNT + name : type));
        if (!stack)
            return -ENOMEM;
        if (!stack->id)
            stack->id = push(gathering, stack_of_region(gathering, region),
                             named_frame(gathering, WSG_LEVEL_FUNCTION, wsg_names_work(gathering->names, type, name)));
        bool untimed = column[WSG_FLAGS][row] & WSG_UNTIMED;
        gathering->untimed += untimed;
        uint64_t ns = untimed ? 0 : column[WSG_END][row] - column[WSG_START][row];
        add_to(gathering, stack->id, ns, 1, false);
        stack->untraced += wsg_work_weight(batch, row) - 1;
        stack->untraced_ns += (wsg_work_weight(batch, row) - 1) * (double)ns;
    }
    return gathering->out_of_memory ? -ENOMEM : 0;
}

static void add_untraced(struct wsg_gathering *gathering)
{
    size_t cursor = 0;
    for (const struct work_stack *stack; (stack = wsg_map_next(&gathering->work_stacks, &cursor, NULL));)
        add_to(gathering, stack->id, wsg_rounded(stack->untraced_ns), wsg_rounded(stack->untraced), false);
}

/* The frames below a sum's regions, the innermost first. */
struct tail {
    uint64_t frames[WSG_DEEPEST_INLINING + 2];
    size_t count;
};

static void make_tail(struct wsg_gathering *gathering, const struct wsg_profile *profile, const struct wsg_pc_sum *sum,
                      struct tail *tail)
{
    const struct wsg_pc_function *function = wsg_profile_function(profile, sum);
    const uint64_t name = intern_name(gathering, function->name);
    tail->count = 0;
    tail->frames[tail->count++] =
        named_frame(gathering, WSG_LEVEL_STALL, wsg_stall_name(gathering->names->recording, sum->key.reason));
    for (uint64_t id = sum->line; id; id = wsg_profile_line(profile, id)->caller) {
        const struct wsg_pc_line_key *line = wsg_profile_line(profile, id);
        const struct wsg_pc_file *file = wsg_profile_file(profile, line->file);
        struct wsg_frame_key key = {WSG_LEVEL_FUNCTION, name, intern(gathering, file->path), line->number, 0};
        if (line->caller) {
            const char *file_name = wsg_pc_file_name(file);
            key.type = WSG_LEVEL_INLINED;
            key.name = intern_name(gathering, line->inlined ? wsg_strings_get(&profile->texts, line->inlined)
                                                            : (struct wsg_text){file_name, strlen(file_name)});
        }
        tail->frames[tail->count++] = frame_of(gathering, key);
    }
    if (!sum->line)
        tail->frames[tail->count++] =
            frame_of(gathering, (struct wsg_frame_key){WSG_LEVEL_FUNCTION, name, .offset = sum->key.offset + 1});
    if (wsg_pc_owner(function) != function->key.symbol)
        tail->frames[tail->count++] =
            named_frame(gathering, WSG_LEVEL_FUNCTION, wsg_names_demangled(gathering->names, function->kernel));
}

static void add_sum(struct wsg_gathering *gathering, const struct wsg_profile *profile, const struct wsg_pc_sum *sum)
{
    const struct wsg_pc_function *function = wsg_profile_function(profile, sum);
    const bool any_regions = gathering->names->recording->region_count > 1;
    const bool estimated = any_regions && (function->slice_count > 1 || (function->slice_count && function->unsure));
    struct tail tail;
    make_tail(gathering, profile, sum, &tail);
    uint64_t region;
    struct wsg_pc_count share;
    for (size_t cursor = 0; wsg_profile_next_share(profile, sum, &cursor, &region, &share);) {
        if (profile->filter->regions && !profile->filter->regions[region])
            continue;
        uint64_t stack = any_regions && !function->slice_count ? push_remark(gathering, "(region unknown)")
                                                               : stack_of_region(gathering, region);
        for (size_t i = tail.count; i-- > 0;)
            stack = push(gathering, stack, tail.frames[i]);
        add_to(gathering, stack, share.samples, share.not_issued, estimated);
    }
}

/* Returns the id of the frame's name without its boilerplate. */
static uint64_t shorten(struct wsg_gathering *gathering, const struct wsg_stack_level *frame)
{
    if (frame->key.type == WSG_LEVEL_REGION || frame->key.type == WSG_LEVEL_STALL)
        return frame->key.name;
    struct wsg_text name = wsg_strings_get(&gathering->stacks->texts, frame->key.name);
    char *text = malloc(name.length + 1);
    gathering->out_of_memory |= !text;
    uint64_t id =
        text ? intern_name(gathering, (struct wsg_text){text, wsg_shorten_symbol(text, name.bytes, name.length)}) : 0;
    free(text);
    return id;
}

static void label_frames(struct wsg_gathering *gathering)
{
    struct wsg_stack_level *frames = gathering->stacks->frames.items;
    const size_t count = gathering->stacks->frames.count;
    struct wsg_map owners = WSG_MAP_OF(uint64_t); /* of each label: its one name, or UINT64_MAX for several */
    for (size_t i = 0; i < count && !gathering->out_of_memory; i++) {
        frames[i].label = shorten(gathering, &frames[i]);
        if (frames[i].key.type == WSG_LEVEL_REGION)
            continue;
        uint64_t *owner = wsg_map_put(&owners, frames[i].label);
        gathering->out_of_memory |= !owner;
        if (owner)
            *owner = !*owner || *owner == frames[i].key.name ? frames[i].key.name : UINT64_MAX;
    }
    for (size_t i = 0; i < count; i++) {
        const uint64_t *owner = wsg_map_get(&owners, frames[i].label);
        if (owner && *owner == UINT64_MAX)
            frames[i].label = frames[i].key.name;
    }
    wsg_map_free(&owners);
}

static void describe(const struct wsg_gathering *gathering, char *about, size_t size)
{
    if (gathering->stacks->of_memory) {
        snprintf(about, size, "%s at the pools' peaks, with tensors in place of their GPU's device memory",
                 wsg_label_bytes(gathering->total).text);
        return;
    }
    if (gathering->by_line) {
        snprintf(about, size, "%s of GPU time by call stack%s", wsg_label_duration(gathering->total).text,
                 gathering->scaled ? " (estimated from the launches that have one)" : "");
        return;
    }
    bool sampled = gathering->stacks->sampled;
    int used =
        sampled
            ? snprintf(about, size, "%s PC sample%s", wsg_label_count(gathering->total).text,
                       gathering->total == 1 ? "" : "s")
            : snprintf(about, size, "%s of GPU time%s%s", wsg_label_duration(gathering->total).text,
                       gathering->scaled ? " (estimated from the draws of a budget)" : "",
                       wsg_has_pc_samples(gathering->names->recording) ? "" : ", as the recording has no PC samples");
    if (gathering->estimated)
        snprintf(about + used, size - (size_t)used, ", %s of them shared among regions by estimate",
                 wsg_label_count(gathering->estimated).text);
    if (gathering->untimed)
        snprintf(about + used, size - (size_t)used, " (%s untimed: counted, but in no sum)",
                 wsg_label_count(gathering->untimed).text);
}

int wsg_stacks_gather(struct wsg_stacks *stacks, struct wsg_recording *recording, struct wsg_names *names,
                      const struct wsg_filter *filter, struct wsg_profile *profile, enum wsg_profile_subject subject,
                      struct wsg_error *error)
{
    *stacks = (struct wsg_stacks){subject == WSG_PROFILE_BEST && wsg_has_pc_samples(recording),
                                  subject == WSG_PROFILE_MEMORY,
                                  WSG_KEYED_OF(struct wsg_stack_level),
                                  WSG_KEYED_OF(struct wsg_stack),
                                  .wall_ns = recording->origin_wall_ns,
                                  .length_ns = recording->last_ns - recording->origin_ns};
    struct wsg_gathering gathering = {stacks, names, calloc(recording->region_count, sizeof(uint64_t)),
                                      .work_stacks = WSG_MAP_OF(struct work_stack),
                                      .scaled = wsg_has_estimates(recording, filter)};
    gathering.by_line =
        !stacks->sampled && !stacks->of_memory && subject != WSG_PROFILE_REGIONS && wsg_has_stacks(recording);
    const struct wsg_study study = {recording, names, filter, .profile = profile};
    int result = gathering.region_stacks ? 0 : -ENOMEM;
    if (result == 0 && subject == WSG_PROFILE_STACKS && !gathering.by_line)
        result = wsg_error_set(error, ENODATA, "the recording has no stacks; 'warpsight record --stacks' takes them");
    if (result == 0 && stacks->of_memory && !wsg_has_allocations(recording))
        result =
            wsg_error_set(error, ENODATA, "the recording has no allocations; 'warpsight record --memory' takes them");
    if (result == 0 && subject == WSG_PROFILE_BEST)
        result = wsg_profile_read(profile, recording, names, filter, error);
    const struct wsg_scan scan = {WSG_KIND_WORK, WSG_FILTER_WORK_READS | wsg_pick_reads(recording), .visit = add_work,
                                  .context = &gathering};
    if (result == 0 && stacks->of_memory)
        result = wsg_gather_allocating_lines(&gathering, &study, error);
    else if (result == 0 && gathering.by_line)
        result = wsg_gather_launching_lines(&gathering, &study, &gathering.scaled, error);
    else if (result == 0 && !stacks->sampled)
        result = wsg_filter_scan(filter, recording, &scan, error);
    if (result == 0)
        add_untraced(&gathering);
    const struct wsg_pc_sum *sums = profile->sums.items;
    for (size_t i = 0; result == 0 && i < profile->sums.count && !gathering.out_of_memory; i++)
        if (sums[i].kept.samples)
            add_sum(&gathering, profile, &sums[i]);
    if (result == 0) {
        stacks->scaled = gathering.scaled && !stacks->sampled && !stacks->of_memory;
        label_frames(&gathering);
        describe(&gathering, stacks->about, sizeof stacks->about);
        wsg_profile_remark(profile, &stacks->remarks);
    }
    free(gathering.region_stacks);
    wsg_map_free(&gathering.work_stacks);
    if (result == -ENOMEM || gathering.out_of_memory || names->out_of_memory)
        return wsg_error_set(error, ENOMEM, "out of memory for the profile; filter it, as by --region");
    return result;
}

void wsg_stacks_free(struct wsg_stacks *stacks)
{
    wsg_keyed_free(&stacks->frames);
    wsg_keyed_free(&stacks->stacks);
    wsg_strings_free(&stacks->texts);
}
