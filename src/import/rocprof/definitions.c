/* What rocprofv3's records refer to: the process, its agents, its kernels and the names of operations. */
#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"
#include "base/process.h"
#include "import/builder_state.h"
#include "import/rocprof/rocprof.h"

enum { GPU_AGENT = 2, HEAP_PUBLIC = 1, HEAP_PRIVATE = 2, MOST_WORDS = 31, NAME_OVERHEAD_BYTES = 80 };

static uint64_t keep_name(struct wsg_rocprof *rocprof, struct wsg_text name)
{
    const size_t before = rocprof->names.count;
    const int64_t id = wsg_strings_intern(&rocprof->names, name.bytes, name.length);
    if (id < 0)
        wsg_import_out_of_memory(rocprof->import);
    if (rocprof->names.count > before)
        wsg_builder_charge(rocprof->builder, name.length + NAME_OVERHEAD_BYTES);
    return id < 0 ? 0 : (uint64_t)id;
}

void wsg_rocprof_read_metadata(struct wsg_rocprof *rocprof, const struct wsg_json *value)
{
    const struct wsg_json *command = wsg_json_get(value, "command");
    const char *words[MOST_WORDS + 1] = {0};
    size_t count = 0;
    for (const struct wsg_json *word = command ? command->first : NULL; word && count < MOST_WORDS; word = word->next)
        words[count++] = word->text.bytes;
    char program[256] = "";
    if (count)
        wsg_program_label(words, program, sizeof program);
    wsg_builder_fact(rocprof->builder, WSG_FACT_PROGRAM, (struct wsg_text){program, strlen(program)});
    wsg_builder_fact(rocprof->builder, WSG_FACT_HOST,
                     wsg_json_text(wsg_json_get(wsg_json_get(value, "node"), "hostname")));
    if (wsg_rocprof_number(value, "pid"))
        wsg_builder_number_fact(rocprof->builder, WSG_FACT_PID, wsg_rocprof_number(value, "pid"));
}

/* As the recorder spells it: the first 8 bytes, which are the card's unique id. Older files have none. */
static uint64_t uuid_of(struct wsg_builder *builder, const struct wsg_json *agent)
{
    const struct wsg_json *uuid = wsg_json_get(agent, "uuid"), *bytes = wsg_json_get(uuid, "bytes");
    uint64_t id = wsg_rocprof_number(uuid, "value");
    const struct wsg_json *item = bytes ? bytes->first : NULL;
    for (size_t i = 0; i < sizeof id && item; i++, item = item->next) {
        char key[16];
        snprintf(key, sizeof key, "value%zu", i);
        id |= (wsg_json_unsigned(bytes->type == WSG_JSON_ARRAY ? item : wsg_json_get(bytes, key), 0) & 0xFF) << 8 * i;
    }
    char text[32];
    const size_t length = (size_t)snprintf(text, sizeof text, "GPU-%016" PRIx64, id);
    return id ? wsg_builder_string(builder, (struct wsg_text){text, length}) : 0;
}

static uint64_t memory_of(const struct wsg_json *agent)
{
    const struct wsg_json *banks = wsg_json_get(agent, "mem_banks");
    uint64_t bytes = 0;
    for (const struct wsg_json *bank = banks ? banks->first : NULL; bank; bank = bank->next)
        if (wsg_rocprof_number(bank, "heap_type") == HEAP_PUBLIC ||
            wsg_rocprof_number(bank, "heap_type") == HEAP_PRIVATE)
            bytes = wsg_add_saturating(bytes, wsg_rocprof_number(bank, "size_in_bytes"));
    return bytes;
}

void wsg_rocprof_read_agent(struct wsg_rocprof *rocprof, const struct wsg_json *value)
{
    struct wsg_builder *builder = rocprof->builder;
    struct wsg_rocprof_agent *agent = wsg_builder_put(builder, &rocprof->agents, wsg_rocprof_handle(value, "id"));
    if (!agent || wsg_rocprof_number(value, "type") != GPU_AGENT)
        return;
    *agent =
        (struct wsg_rocprof_agent){true, wsg_json_unsigned(wsg_json_get(value, "logical_node_type_id"), rocprof->gpus)};
    rocprof->gpus++;
    const struct wsg_text product = wsg_json_text(wsg_json_get(value, "product_name")),
                          chip = wsg_json_text(wsg_json_get(value, "name"));
    wsg_builder_describe_device(
        builder,
        (uint64_t[WSG_DEVICE_COLUMNS]){[WSG_DEVICE_UUID] = uuid_of(builder, value),
                                       [WSG_DEVICE_NAME] = wsg_builder_string(builder, product.length ? product : chip),
                                       [WSG_DEVICE_ORDINAL] = agent->ordinal,
                                       [WSG_DEVICE_MULTIPROCESSORS] = wsg_rocprof_number(value, "cu_count"),
                                       [WSG_DEVICE_MEMORY_BYTES] = memory_of(value),
                                       [WSG_DEVICE_ARCHITECTURE] = wsg_builder_string(builder, chip)});
}

void wsg_rocprof_read_kernel(struct wsg_rocprof *rocprof, const struct wsg_json *value)
{
    struct wsg_text name = wsg_json_text(wsg_json_get(value, "kernel_name"));
    if (!name.length)
        name = wsg_json_text(wsg_json_get(value, "formatted_kernel_name"));
    /* The symbol is that of the kernel's descriptor. */
    if (name.length > strlen(".kd") && strcmp(name.bytes + name.length - strlen(".kd"), ".kd") == 0)
        name.length -= strlen(".kd");
    struct wsg_rocprof_kernel *kernel =
        wsg_builder_put(rocprof->builder, &rocprof->kernels, wsg_rocprof_number(value, "kernel_id"));
    if (kernel)
        *kernel = (struct wsg_rocprof_kernel){keep_name(rocprof, name),
                                              wsg_rocprof_number(value, "arch_vgpr_count") +
                                                  wsg_rocprof_number(value, "accum_vgpr_count"),
                                              wsg_rocprof_number(value, "group_segment_size")};
}

/* A kind's number is its place in the list, and so is an operation's. Both change between versions. */
void wsg_rocprof_read_kind(struct wsg_rocprof *rocprof, const struct wsg_json *value)
{
    const struct wsg_json *operations = wsg_json_get(value, "operations");
    uint64_t key = rocprof->kinds++ << 32;
    for (const struct wsg_json *operation = operations ? operations->first : NULL; operation;
         operation = operation->next) {
        uint64_t *name = wsg_builder_put(rocprof->builder, &rocprof->operations, key++);
        if (name)
            *name = keep_name(rocprof, operation->text);
    }
}
