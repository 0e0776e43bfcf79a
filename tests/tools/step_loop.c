/*
 * step_loop METRICS DEVICES ROOT: runs the sampling loop one step at a time. Each line of input is "sample", "pause",
 * "resume" or "fork", and is answered by lines of JSON with what the loop handed over, and then an empty line.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "sampler/loop.h"

#define PATIENCE_NS (30 * WSG_SECOND_NS)

static void print_text(const char *key, const char *text)
{
    printf(",\"%s\":", key);
    if (text)
        wsg_text_write_json(stdout, text, strlen(text));
    else
        printf("null");
}

/* These two run on the loop's thread, and lock so that a step's empty line can't fall within one of theirs. */
static void print_readings(void *context, const struct wsg_reading *readings, size_t count)
{
    (void)context;
    flockfile(stdout);
    for (const struct wsg_reading *reading = readings; reading < readings + count; reading++) {
        printf("{\"value\":%.17g,\"seconds\":%.17g", reading->value,
               (double)(reading->end_ns - reading->start_ns) / 1e9);
        print_text("name", reading->quantity->name);
        print_text("subject", reading->subject);
        if (reading->gpu) {
            const struct wsg_gpu_identity *gpu = &reading->gpu->identity;
            print_text("collector", reading->gpu->collector);
            print_text("uuid", gpu->uuid);
            print_text("model", gpu->name);
            print_text("architecture", gpu->architecture);
            printf(",\"index\":%u,\"units\":%u", (unsigned)gpu->index, (unsigned)gpu->multiprocessors);
        }
        puts("}");
    }
    funlockfile(stdout);
}

static void print_note(void *context, enum wsg_level level, const char *text)
{
    (void)context;
    flockfile(stdout);
    printf("{\"level\":\"%s\"", wsg_level_name(level));
    print_text("note", text);
    puts("}");
    funlockfile(stdout);
}

static bool take_step(struct wsg_loop *loop, const char *step)
{
    if (strcmp(step, "sample\n") == 0)
        return wsg_loop_sample(loop, PATIENCE_NS);
    if (strcmp(step, "pause\n") == 0) {
        wsg_loop_pause(loop, PATIENCE_NS);
        return true;
    }
    if (strcmp(step, "resume\n") == 0) {
        wsg_loop_resume(loop);
        return true;
    }
    pid_t child = strcmp(step, "fork\n") == 0 ? fork() : -1;
    if (child == 0)
        _exit(0);
    return child > 0 && waitpid(child, NULL, 0) == child;
}

int main(int argc, char **argv)
{
    static struct wsg_selection selection;
    struct wsg_error error = {"usage: step_loop METRICS DEVICES ROOT"};
    struct wsg_loop *loop;
    const struct wsg_loop_options options = {&selection, .consumer = {.readings = print_readings, .note = print_note}};
    if (argc != 4 ||
        wsg_selection_read(&selection, &(struct wsg_selection_text){argv[1], argv[2], "60s", argv[3]}, &error) < 0 ||
        wsg_loop_open(&options, &loop, &error) < 0) {
        fprintf(stderr, "%s\n", error.text);
        return 2;
    }
    bool good = wsg_loop_await(loop, PATIENCE_NS);
    for (char step[32]; good && fgets(step, sizeof step, stdin);) {
        good = take_step(loop, step);
        puts("");
        fflush(stdout);
    }
    wsg_loop_close(loop, PATIENCE_NS);
    return good ? 0 : 1;
}
