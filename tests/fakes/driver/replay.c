/*
 * Acts out a transcript from capture/capture.cu. Its lines are:
 *   enter|exit TIME DOMAIN CBID CORRELATION ...   a call
 *   node CBID NODE ORIGINAL TYPE                  a change to a graph's node
 *   moved OLD NEW                                 a node has a new id, with no callback
 *   push NAME, pop                                the range that the program is in
 *   record HEX NAME                               an activity record
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "driver/driver.h"

struct replay {
    int64_t shift_ns; /* from the transcript's clock to this machine's */
    bool started;
    size_t node_count;
    uint64_t nodes[256];
};

static uint64_t number(char **text, int base)
{
    return strtoull(*text, text, base);
}

/* What follows the word, if the line starts with it. */
static char *after(char *line, const char *word)
{
    return strncmp(line, word, strlen(word)) == 0 ? line + strlen(word) : NULL;
}

size_t fake_parse_record(char *line, uint64_t record[FAKE_RECORD_BYTES / 8], const char **name)
{
    line[strcspn(line, "\n")] = '\0';
    const char *hex = after(line, "record ");
    if (!hex)
        return 0;
    size_t bytes = strcspn(hex, " ") / 2;
    if (bytes > FAKE_RECORD_BYTES)
        fake_fail("a transcript's record is too long");
    memset(record, 0, FAKE_RECORD_BYTES);
    for (size_t i = 0; i < bytes; i++)
        ((uint8_t *)record)[i] = (uint8_t)strtoul((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    *name = fake_intern(hex + 2 * bytes + 1);
    return bytes;
}

static uint64_t *node_of(struct replay *replay, uint64_t id)
{
    if (!id)
        return NULL;
    for (size_t i = 0; i < replay->node_count; i++)
        if (replay->nodes[i] == id)
            return &replay->nodes[i];
    if (replay->node_count == WSG_COUNT_OF(replay->nodes))
        fake_fail("a transcript has too many nodes");
    replay->nodes[replay->node_count] = id;
    return &replay->nodes[replay->node_count++];
}

/* Keeps the transcript's pace. Where it falls behind, all later times move, so that no work precedes its launch. */
static void replay_call(struct replay *replay, char *text, CUpti_ApiCallbackSite site)
{
    uint64_t time_ns = number(&text, 10), domain = number(&text, 10), id = number(&text, 10);
    struct fake_call call = {.correlation = (uint32_t)number(&text, 10), .context = fake_current_context()};
    if (replay->started)
        fake_sleep_until(time_ns + (uint64_t)replay->shift_ns);
    TELL_CUPTI(call, (CUpti_CallbackDomain)domain, (CUpti_CallbackId)id, site, &call);
    replay->shift_ns = (int64_t)(wsg_now_ns() - time_ns);
    replay->started = true;
}

static void replay_line(struct replay *replay, char *line)
{
    uint64_t record[FAKE_RECORD_BYTES / 8];
    const char *name;
    char *text;
    if (fake_parse_record(line, record, &name)) {
        TELL_CUPTI(raw, (CUpti_Activity *)record, name, replay->shift_ns);
    } else if ((text = after(line, "enter "))) {
        replay_call(replay, text, CUPTI_API_ENTER);
    } else if ((text = after(line, "exit "))) {
        replay_call(replay, text, CUPTI_API_EXIT);
    } else if ((text = after(line, "node "))) {
        uint64_t id = number(&text, 10), node = number(&text, 16), original = number(&text, 16);
        TELL_CUPTI(node, (CUpti_CallbackId)id, node_of(replay, node), node_of(replay, original));
    } else if ((text = after(line, "moved "))) {
        uint64_t *node = node_of(replay, number(&text, 16));
        if (node)
            *node = number(&text, 16);
    } else if ((text = after(line, "push "))) {
        fake_range_push(text);
    } else if (after(line, "pop")) {
        fake_range_pop();
    }
}

void fake_replay(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        fake_fail("the transcript can't be read");
    fake_current_device();
    struct replay replay = {0};
    char line[4 * FAKE_RECORD_BYTES];
    while (fgets(line, sizeof line, file))
        replay_line(&replay, line);
    fclose(file);
}
