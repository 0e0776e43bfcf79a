/* Puts in words what the samples lack and how far they can be trusted. */
#include <stdarg.h>
#include <stdio.h>

#include "analysis/counters.h"
#include "analysis/profile.h"
#include "base/text.h"
#include "base/units.h"

enum { NOTABLE_BARRIER_PERCENT = 5 };

__attribute__((format(printf, 3, 4))) static void append(char *text, size_t size, const char *format, ...)
{
    size_t used = strlen(text);
    va_list args;
    va_start(args, format);
    vsnprintf(text + used, size - used, format, args);
    va_end(args);
}

#define APPEND(array, ...) append(array, sizeof(array), __VA_ARGS__)

struct wsg_pc_remainder wsg_pc_remainder_of(const struct wsg_pc_sampling *sampling)
{
    uint64_t known =
        wsg_add_saturating(sampling->count.samples, wsg_add_saturating(sampling->dropped, sampling->non_user));
    return (struct wsg_pc_remainder){sampling->total - WSG_MIN(sampling->total, known),
                                     known - WSG_MIN(sampling->total, known)};
}

/* "All", "12.5%", and never 0.0% or 100.0% for what is neither. */
static struct wsg_label label_part(uint64_t part, uint64_t whole)
{
    struct wsg_label label = {"All"};
    double percent = 100.0 * (double)part / (double)whole;
    if (part < whole && (percent < 0.1 || percent > 99.9))
        return percent < 0.1 ? (struct wsg_label){"Under 0.1%"} : (struct wsg_label){"Over 99.9%"};
    if (part < whole)
        snprintf(label.text, sizeof label.text, "%.1f%%", percent);
    return label;
}

enum { TOTAL, REASONS, NON_USER, DROPPED, UNEXPLAINED, EXCESS, UNTOTALLED, FIGURES };

/* Where most samples have no instruction, the shares of the others are easily taken for shares of all GPU work. */
static void remark_on_majority(const uint64_t sums[FIGURES], struct wsg_pc_remarks *remarks)
{
    static const char *const causes[] = {
        [NON_USER] = "fell in kernels for which CUPTI gives no instructions, such as the driver's own; '--table "
                     "kernels' has the program's by time",
        [DROPPED] = "were dropped by the hardware; record with a longer --pc-period",
        [UNEXPLAINED] = "were counted by CUPTI and never delivered; record with a longer --pc-period, and end the "
                        "program only when the GPU is idle",
    };
    if (sums[REASONS] >= sums[TOTAL] - WSG_MIN(sums[REASONS], sums[TOTAL]))
        return;
    size_t most = sums[DROPPED] > sums[NON_USER] ? DROPPED : NON_USER;
    most = sums[UNEXPLAINED] > sums[most] ? UNEXPLAINED : most;
    APPEND(remarks->balance, " %s of them %s.%s", label_part(sums[most], sums[TOTAL]).text, causes[most],
           sums[REASONS] ? " Shares are only of those with a stall reason." : "");
}

/* Remainders of opposite signs are summed apart, so that one can't hide another. */
static void remark_on_balance(const struct wsg_profile *profile, struct wsg_pc_remarks *remarks)
{
    uint64_t sums[FIGURES] = {0};
    bool totalled = false;
    for (size_t i = 0; i < profile->samplings.count; i++) {
        const struct wsg_pc_sampling *at = wsg_keyed_at(&profile->samplings, i);
        struct wsg_pc_remainder rest = wsg_pc_remainder_of(at);
        const uint64_t own[] = {at->total, at->count.samples, at->non_user, at->dropped, rest.unexplained, rest.excess};
        for (size_t j = 0; at->totalled && j < WSG_COUNT_OF(own); j++)
            sums[j] = wsg_add_saturating(sums[j], own[j]);
        sums[UNTOTALLED] = wsg_add_saturating(sums[UNTOTALLED], at->totalled ? 0 : at->count.samples);
        totalled |= at->totalled;
    }
    if (totalled) {
        APPEND(remarks->balance, "PC samples: %s taken = %s with a stall reason + %s non-user + %s dropped",
               wsg_label_count(sums[TOTAL]).text, wsg_label_count(sums[REASONS]).text,
               wsg_label_count(sums[NON_USER]).text, wsg_label_count(sums[DROPPED]).text);
        if (sums[UNEXPLAINED])
            APPEND(remarks->balance, " + %s unexplained", wsg_label_count(sums[UNEXPLAINED]).text);
        if (sums[EXCESS])
            APPEND(remarks->balance, " - %s in excess", wsg_label_count(sums[EXCESS]).text);
    }
    if (sums[UNTOTALLED])
        APPEND(remarks->balance, "%s %s with no total from CUPTI to check against",
               totalled ? "; and" : "PC samples:", wsg_label_count(sums[UNTOTALLED]).text);

    const struct wsg_recording *recording = profile->names->recording;
    uint64_t breaks = 0, break_ns = 0;
    for (size_t i = 0; i < recording->stream_count; i++) {
        if (!wsg_filter_keeps_stream(profile->filter, i))
            continue;
        breaks += recording->streams[i].pc_breaks;
        break_ns = wsg_add_saturating(break_ns, recording->streams[i].pc_break_ns);
    }
    if (breaks)
        APPEND(remarks->balance, "%s%s", *remarks->balance ? "; " : "",
               wsg_breaks_describe(WSG_KIND_STALL, breaks, break_ns).text);
    if (*remarks->balance)
        APPEND(remarks->balance, ".");
    remark_on_majority(sums, remarks);
}

static void remark_on_scope(const struct wsg_profile *profile, struct wsg_pc_remarks *remarks)
{
    const struct wsg_pc_sampling *samplings = profile->samplings.items;
    bool several = false;
    for (size_t i = 0; i < profile->samplings.count; i++) {
        if (!samplings[i].key.scope)
            return;
        several |= samplings[i].key.scope != samplings[0].key.scope;
    }
    if (!profile->samplings.count)
        return;
    char name[128];
    struct wsg_text scope = wsg_strings_get(&profile->names->recording->strings, samplings[0].key.scope);
    wsg_text_for_terminal(name, sizeof name, scope.bytes, scope.length);
    APPEND(remarks->regions, "Samples were taken only within the region '%s'%s.", name,
           several ? " and others ('--table sampling' lists them)" : "");
}

static void remark_on_barriers(const struct wsg_profile *profile, struct wsg_pc_remarks *remarks)
{
    const struct wsg_pc_sum *sums = profile->sums.items;
    double waits = 0;
    for (size_t i = 0; i < profile->sums.count; i++)
        if (sums[i].line && strcmp(wsg_stall_name(profile->names->recording, sums[i].key.reason).bytes, "barrier") == 0)
            waits += (double)sums[i].kept.samples;
    if (100 * waits > NOTABLE_BARRIER_PERCENT * (double)profile->kept)
        APPEND(remarks->barriers, "A barrier's wait is charged to the instruction after it, often on the next line.");
}

static void remark_on_regions(const struct wsg_profile *profile, struct wsg_pc_remarks *remarks)
{
    if (profile->estimated)
        APPEND(remarks->regions,
               "%s of the region's samples are estimated, from each function's traced time in it; "
               "'record --pc-region NAME' gives exact ones.",
               label_part(profile->estimated, profile->kept).text);
    else if (profile->kept)
        APPEND(remarks->regions, "The region's samples are exact: its functions were sampled nowhere else.");
    uint64_t untraced = 0;
    for (size_t i = 0; i < profile->samplings.count; i++) {
        const struct wsg_pc_sampling *sampling = wsg_keyed_at(&profile->samplings, i);
        untraced = wsg_add_saturating(untraced, sampling->untraced);
    }
    if (untraced)
        APPEND(remarks->regions,
               "%sFunctions that no traced kernel accounts for have %s more, whose region is unknown.",
               *remarks->regions ? " " : "", wsg_label_count(untraced).text);
}

void wsg_pc_remark_on_lines(struct wsg_pc_remarks *remarks, uint64_t samples, uint64_t without_lines,
                            uint64_t without_code)
{
    *remarks->lines = '\0';
    if (without_lines)
        APPEND(remarks->lines,
               "%s of the samples are in code without line information. To get lines, compile with -lineinfo (nvcc, "
               "NVRTC; in CuPy, options=('-lineinfo',)); Triton and torch.compile have them unless "
               "TRITON_DISABLE_LINE_INFO is set. Vendor libraries such as cuBLAS have none.",
               label_part(without_lines, samples).text);
    if (without_code)
        APPEND(remarks->lines,
               "%s%s of the samples are in code whose cubin is missing or unreadable; when you copy a recording, take "
               "its folder 'code' along.",
               without_lines ? " " : "", label_part(without_code, samples).text);
}

void wsg_profile_remark(const struct wsg_profile *profile, struct wsg_pc_remarks *remarks)
{
    *remarks = (struct wsg_pc_remarks){0};
    if (!profile->read)
        return;
    remark_on_balance(profile, remarks);
    if (!profile->filter->regions || !profile->kept)
        remark_on_scope(profile, remarks);
    if (profile->filter->regions)
        remark_on_regions(profile, remarks);
    remark_on_barriers(profile, remarks);
    wsg_pc_remark_on_lines(remarks, profile->kept, profile->without_lines, profile->without_code);
}
