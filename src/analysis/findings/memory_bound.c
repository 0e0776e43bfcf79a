/*
 * Chains of kernels that each stream through memory. One kernel at the memory roof is as fast as it can be, but a
 * chain writes and rereads its intermediate results, which a fused kernel keeps in registers.
 */
#include <errno.h>
#include <stdlib.h>

#include "analysis/finding.h"

enum {
    SHORTEST_NS = 10000, /* a shorter kernel is bound by latency; it neither joins a chain nor breaks one */
    LONGEST_CHAIN = 12,
    KEPT_KERNELS = 2, /* the longest of a chain stand for the fused kernel, which still reads and writes */
};

enum sort { UNSORTED, OTHER, BY_NAME, BY_COUNTERS };

struct memory_bound {
    const struct wsg_table *kernels; /* NULL without counters */
    size_t *rows;
    uint8_t *sorts; /* by string id */
};

struct lane {
    uint64_t length, first_name, longest_ns[KEPT_KERNELS];
    bool mixed; /* one kernel again and again is a loop over data, not a formula */
    double measured_ns, longest_chain;
};

static int begin(struct wsg_search *search, struct wsg_error *error)
{
    struct memory_bound *state = search->state;
    const struct wsg_recording *recording = search->inquiry->study->recording;
    state->sorts = calloc(recording->strings.count + 1, 1);
    if (!state->sorts)
        return -ENOMEM;
    if (!wsg_inquiry_has_counters(search->inquiry)) {
        wsg_inquiry_lacks(search->inquiry, "memory traffic (record --counters)");
        return 0;
    }
    int result = wsg_inquiry_table(search->inquiry, &wsg_kernels_analysis, &state->kernels, error);
    return result < 0 ? result
                      : wsg_inquiry_rows_by_kernel(search->inquiry, state->kernels, "name", "total_ns", &state->rows);
}

static enum sort sort_of(const struct wsg_search *search, uint64_t name)
{
    /* These stream weights or caches that no neighbour wrote, or a compiler has fused them already. */
    static const char *const settled[] = {"gemm",      "gemv", "nvjet", "cutlass", "Cijk_", "conv",   "xmma",
                                          "attention", "attn", "flash", "fmha",    "fused", "fusion", NULL};
    static const char *const elementwise[] = {"elementwise_kernel", "cupy_", NULL};
    const struct memory_bound *state = search->state;
    const char *text = wsg_strings_get(&search->inquiry->study->recording->strings, name).bytes;
    const bool by_name = wsg_holds_any(text, elementwise);
    const size_t row = state->rows ? state->rows[name] : 0;
    const struct wsg_cell verdict = row ? wsg_table_get(state->kernels, row - 1, "verdict") : (struct wsg_cell){0};
    if (!by_name && wsg_holds_any(text, settled))
        return OTHER;
    if (verdict.known)
        return strcmp(verdict.text, "memory-bound") == 0 ? BY_COUNTERS : OTHER;
    return by_name ? BY_NAME : OTHER;
}

/* Returns the shortest of the kept ones and the new one, and keeps the others. */
static uint64_t displace(struct lane *lane, uint64_t ns)
{
    for (size_t i = 0; i < KEPT_KERNELS; i++) {
        const uint64_t kept_ns = lane->longest_ns[i];
        lane->longest_ns[i] = WSG_MAX(kept_ns, ns);
        ns = WSG_MIN(kept_ns, ns);
    }
    return ns;
}

static void leave(struct wsg_search *search, struct wsg_piece *piece)
{
    struct memory_bound *state = search->state;
    struct lane *lane = wsg_search_lane(search, piece->lane);
    if (piece->opens_step || lane->length == LONGEST_CHAIN)
        lane->length = 0;
    if (!wsg_piece_computes(piece) || wsg_piece_ns(piece) < SHORTEST_NS)
        return;
    uint8_t *sort = &state->sorts[piece->subject.name];
    *sort = *sort ? *sort : (uint8_t)sort_of(search, piece->subject.name);
    lane->length = *sort == OTHER ? 0 : lane->length + 1;
    if (lane->length == 1) {
        memset(lane->longest_ns, 0, sizeof lane->longest_ns);
        lane->first_name = piece->subject.name;
        lane->mixed = false;
    }
    if (!lane->length)
        return;
    lane->mixed |= piece->subject.name != lane->first_name;
    const uint64_t spare_ns = displace(lane, piece->alone_ns);
    if (!lane->mixed || !spare_ns)
        return;
    lane->measured_ns += *sort == BY_COUNTERS ? (double)spare_ns * piece->weight : 0;
    lane->longest_chain = WSG_MAX(lane->longest_chain, (double)lane->length);
    wsg_claim(search, piece, wsg_take(&piece->alone_ns, spare_ns));
}

static bool judge(struct wsg_search *search, struct wsg_verdict *verdict)
{
    const struct memory_bound *state = search->state;
    const struct lane *lane = wsg_search_lane(search, verdict->lane);
    const size_t row = state->rows ? state->rows[verdict->subject.name] : 0;
    const struct wsg_cell busy = row ? wsg_table_get(state->kernels, row - 1, "dram_busy") : (struct wsg_cell){0};
    wsg_say(&verdict->evidence,
            "Up to %.0f kernels in a row%s each stream through memory%s; fusing would save %s of %s. ",
            lane->longest_chain, wsg_phrase_region(search, verdict->subject.region).text,
            2 * lane->measured_ns >= verdict->cost_ns ? "" : ", to judge by their names",
            wsg_phrase_count(search, verdict, verdict->count, "passes").text,
            wsg_label_mean(verdict->cost_ns, verdict->count).text);
    wsg_say(&verdict->evidence, "The largest part is %s", wsg_phrase_work(search, verdict->subject).text);
    if (busy.known)
        wsg_say(&verdict->evidence, ", with DRAM %.0f%% busy", busy.real);
    wsg_say(&verdict->evidence, ".");
    verdict->advice[WSG_TORCH] = "Fuse the chain, so that intermediate results stay in registers: torch.compile that "
                                 "code or call a fused operator. A 16-bit type halves the bytes.";
    verdict->advice[WSG_JAX] = "Put the chain under one jax.jit, so that XLA fuses it. A 16-bit type halves the bytes.";
    verdict->advice[WSG_PLAIN] = "Where each reads what the one before wrote, fuse them, so that intermediate results "
                                 "stay in registers. A narrower type cuts the bytes too.";
    return true;
}

static void release(struct wsg_search *search)
{
    struct memory_bound *state = search->state;
    free(state->rows);
    free(state->sorts);
}

const struct wsg_finding wsg_memory_bound_finding = {
    .id = "memory-bound",
    .least_percent = 10,
    .state_bytes = sizeof(struct memory_bound),
    .lane_bytes = sizeof(struct lane),
    .begin = begin,
    .leave = leave,
    .judge = judge,
    .release = release,
};
