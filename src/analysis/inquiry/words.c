/* Puts findings into the words of the program's framework and of the GPU's vendor. */
#include <stdio.h>

#include "analysis/estimator.h"
#include "analysis/inquiry/inquiry.h"

enum { LONGEST_NAME = 64, LONGEST_PATH = 56 };

bool wsg_holds_any(const char *text, const char *const *words)
{
    while (*words && !strcasestr(text, *words))
        words++;
    return *words != NULL;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static enum wsg_framework framework_of(const char *name)
{
    if (starts_with(name, "_ZN2at") || starts_with(name, "void at::") || starts_with(name, "aten::") ||
        starts_with(name, "triton_poi_"))
        return WSG_TORCH;
    const bool fusion = (starts_with(name, "loop_") || starts_with(name, "input_")) && strstr(name, "_fusion");
    return fusion || starts_with(name, "XlaModule") ? WSG_JAX : WSG_PLAIN;
}

void wsg_inquiry_recognise(struct wsg_inquiry *inquiry)
{
    const struct wsg_recording *recording = inquiry->study->recording;
    for (size_t id = 1; id <= recording->strings.count; id++) {
        const char *text = wsg_strings_get(&recording->strings, id).bytes;
        inquiry->framework = inquiry->framework ? inquiry->framework : framework_of(text);
        inquiry->amd |= starts_with(text, "hipLaunch") || starts_with(text, "hipMemcpy");
    }
    for (size_t id = 1; id < recording->used_device_count; id++)
        inquiry->amd |=
            starts_with(wsg_strings_get(&recording->strings, recording->devices[id].architecture).bytes, "gfx") ||
            starts_with(wsg_strings_get(&recording->strings, recording->devices[id].name).bytes, "AMD");
    for (size_t i = 0; i < recording->stream_count; i++)
        inquiry->imported |= wsg_recording_fact(recording, i, "imported_from") != NULL;
}

struct wsg_prose wsg_verdict_advice(const struct wsg_inquiry *inquiry, const struct wsg_verdict *verdict)
{
    /* The first that fits is taken. PyTorch keeps its names on ROCm. */
    static const char *const hip_words[][2] = {
        {"torch.cuda.CUDAGraph", "torch.cuda.CUDAGraph"},
        {"torch.cuda", "torch.cuda"},
        {"cudaMallocHost", "hipHostMalloc"},
        {"cuda", "hip"},
        {"CUDA", "HIP"},
        {"NCCL_", "NCCL_"},
        {"NCCL", "RCCL"},
        {"NVLink", "Infinity Fabric"},
        {"nvidia-smi -q -d POWER,TEMPERATURE", "amd-smi metric"},
        {"SMs", "CUs"},
    };
    const char *text = verdict->advice[verdict->advice[inquiry->framework] ? inquiry->framework : WSG_PLAIN];
    struct wsg_prose advice = {""};
    while (text && *text) {
        size_t i = inquiry->amd ? 0 : WSG_COUNT_OF(hip_words);
        while (i < WSG_COUNT_OF(hip_words) && !starts_with(text, hip_words[i][0]))
            i++;
        if (i < WSG_COUNT_OF(hip_words))
            wsg_say(&advice, "%s", hip_words[i][1]);
        else
            wsg_say(&advice, "%c", *text);
        text += i < WSG_COUNT_OF(hip_words) ? strlen(hip_words[i][0]) : 1;
    }
    return advice;
}

struct wsg_phrase wsg_phrase_count(const struct wsg_search *search, const struct wsg_verdict *verdict, double count,
                                   const char *what)
{
    const double steps = (double)search->inquiry->steady[verdict->stream].steps;
    const char *mark =
        search->inquiry->sampled || search->inquiry->study->recording->streams[verdict->stream].thinned ? "~" : "";
    const bool each = steps > 0 && count >= 1.5 * steps;
    struct wsg_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s%s %s%s", mark,
             wsg_label_count(wsg_rounded(each ? count / steps : count)).text, what, each ? " a step" : "");
    return phrase;
}

static bool is_within_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

struct wsg_phrase wsg_phrase_work(const struct wsg_search *search, struct wsg_subject subject)
{
    struct wsg_names *names = search->inquiry->study->names;
    const struct wsg_text name =
        subject.name ? wsg_names_short(names, subject.name) : wsg_names_work(names, subject.type, 0);
    size_t length = WSG_MIN(name.length, LONGEST_NAME);
    while (length && length < name.length && is_within_character(name.bytes[length]))
        length--;
    struct wsg_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.*s%s", (int)length, name.bytes,
             length < name.length ? "…"
             : length             ? ""
                                  : "an unnamed kernel");
    return phrase;
}

struct wsg_phrase wsg_phrase_region(const struct wsg_search *search, uint64_t region)
{
    const struct wsg_text path = wsg_names_region(search->inquiry->study->names, region);
    size_t skipped = path.length - WSG_MIN(path.length, LONGEST_PATH);
    while (skipped && is_within_character(path.bytes[skipped]))
        skipped++;
    struct wsg_phrase phrase = {""};
    if (path.length)
        snprintf(phrase.text, sizeof phrase.text, " in %s%s", skipped ? "…" : "", path.bytes + skipped);
    return phrase;
}

struct wsg_label wsg_label_mean(double total_ns, double count)
{
    return wsg_label_duration(count > 0 ? wsg_rounded(total_ns / count) : 0);
}
