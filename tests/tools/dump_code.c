/*
 * dump_code RECORDING [SOURCE_FOLDER...]: answers each line of stdin with a line of JSON. Tabs part the words.
 *
 *     place CUBIN FUNCTION OFFSET    source CUBIN FILE    sass CUBIN FUNCTION    keep
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "code/code.h"

static void print_text(const char *text)
{
    if (text)
        wsg_text_write_json(stdout, text, strlen(text));
    else
        printf("null");
}

static void print_place(struct wsg_code *code, uint64_t cubin, const char *function, uint64_t offset)
{
    static const char *const failures[] = {NULL, "no lines", "no cubin", "bad cubin"};
    const struct wsg_place *place;
    enum wsg_placing placing = wsg_code_place(code, cubin, function, offset, &place);
    if (placing != WSG_PLACED)
        print_text(failures[placing]);
    for (const char *before = "["; place; place = place->caller, before = ",") {
        printf("%s[", before);
        print_text(place->file);
        printf(",%" PRIu32 ",", place->line);
        print_text(place->inlined);
        printf("]%s", place->caller ? "" : "]");
    }
}

static void print_source(const struct wsg_source_text *source)
{
    static const char *const origins[] = {"kept", "on disk", "changed"};
    if (!source) {
        print_text(NULL);
        return;
    }
    printf("{\"origin\":\"%s\",\"path\":", origins[source->origin]);
    print_text(source->path);
    printf(",\"lines\":[");
    for (size_t i = 0; i < source->line_count; i++) {
        printf("%s", i ? "," : "");
        wsg_text_write_json(stdout, source->lines[i].bytes, source->lines[i].length);
    }
    printf("]}");
}

static void print_sass(struct wsg_code *code, uint64_t cubin, const char *function)
{
    const struct wsg_instruction *instructions;
    size_t count;
    struct wsg_error error;
    if (wsg_code_instructions(code, cubin, function, &instructions, &count, &error) < 0)
        print_text(error.text);
    for (size_t i = 0; i < count; i++) {
        printf("%s[%" PRIu64 ",", i ? "," : "[", instructions[i].offset);
        print_text(instructions[i].text);
        printf("]%s", i + 1 < count ? "" : "]");
    }
}

int main(int argc, const char **argv)
{
    struct wsg_recording *recording;
    struct wsg_code *code;
    struct wsg_error error = {"name a recording"};
    if (argc < 2 || wsg_recording_open(argv + 1, 1, &recording, &error) < 0 ||
        wsg_code_open(recording, argv + 2, (size_t)argc - 2, &code, &error) < 0) {
        fprintf(stderr, "%s\n", error.text);
        return 1;
    }
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0; printf("\n")) {
        char *rest = line;
        const char *words[4];
        for (int i = 0; i < 4; i++)
            words[i] = rest ? strsep(&rest, "\t\n") : "";
        uint64_t cubin = strtoull(words[1], NULL, 0);
        if (strcmp(words[0], "place") == 0)
            print_place(code, cubin, words[2], strtoull(words[3], NULL, 0));
        else if (strcmp(words[0], "source") == 0)
            print_source(wsg_code_source(code, cubin, words[2]));
        else if (strcmp(words[0], "sass") == 0)
            print_sass(code, cubin, words[2]);
        else
            print_text(wsg_code_keep(recording, &error) < 0 ? error.text : NULL);
    }
    free(line);
    wsg_code_close(code);
    wsg_recording_close(recording);
    return 0;
}
