/* Works out a session's samples from its work. Nothing runs in the background: decoding takes those that are due. */
#include "base/array.h"
#include "base/clock.h"
#include "pcs/pcs.h"

enum { INSTRUCTION_BYTES = 16, FIRST_LONG_RECORDS = 22 };

/* Before CUDA 12.4 a record ended where the correlation id now begins. */
#define RECORD_BYTES                                                                                                   \
    (API_VERSION < FIRST_LONG_RECORDS ? offsetof(CUpti_PCSamplingPCData, correlationId)                                \
                                      : sizeof(CUpti_PCSamplingPCData))

/* Its samples are numbered from 0, and the number's last two digits decide what becomes of one. */
struct run {
    uint64_t start_ns, end_ns;
    uint64_t decoded;
    const struct fake_mix *mix;
    const char *function;
};

struct instruction {
    uint64_t checksum, offset;
    const char *function;
    uint32_t counts[REASONS];
};

/* Makes room for one more, and gives it. */
#define APPEND(items, count, capacity)                                                                                 \
    ((items) =                                                                                                         \
         (count) < (capacity) ? (items) : fake_allocate(items, ((capacity) = 2 * (count) + 8) * sizeof *(items)),      \
     &(items)[(count)++])

static uint64_t samples_in(const struct samples *samples, uint64_t length_ns)
{
    return length_ns * (uint64_t)(FAKE_SM_HZ / 1e6) * FAKE_SM_COUNT / 1000 / samples->period_cycles;
}

uint64_t samples_take(struct samples *samples, const struct fake_work *work)
{
    uint64_t count = samples_in(samples, work->length_ns), room = samples->buffer_bytes / FAKE_PC_SAMPLE_BYTES;
    if (!count || samples->overflow_ns)
        return count;
    if (samples_in(samples, WSG_MIN(work->length_ns, FAKE_PC_LAG_NS)) > room)
        samples->overflow_ns = work->start_ns + work->length_ns * room / count;
    else
        *APPEND(samples->runs, samples->run_count, samples->run_capacity) = (struct run){
            work->start_ns, work->end_ns, .mix = work->non_user ? NULL : work->mix, .function = work->function};
    return count;
}

/* How many numbers below `end` leave, when divided by `cycle`, one of the `width` remainders from `first` on. */
static uint64_t count_below(uint64_t end, uint64_t cycle, uint64_t first, uint64_t width)
{
    return end / cycle * width + WSG_MIN(WSG_MAX(end % cycle, first) - first, width);
}

static uint64_t count_between(uint64_t from, uint64_t to, uint64_t cycle, uint64_t first, uint64_t width)
{
    return count_below(to, cycle, first, width) - count_below(from, cycle, first, width);
}

/* Only the latest instructions are searched, so one may come in several records. */
static uint32_t *counts_at(struct samples *samples, const struct run *run, uint64_t offset)
{
    for (size_t back = 1; back <= WSG_MIN(samples->decoded_count, WSG_COUNT_OF(run->mix->stalls)); back++) {
        struct instruction *known = &samples->decoded[samples->decoded_count - back];
        if (known->function == run->function && known->offset == offset)
            return known->counts;
    }
    struct instruction *added = APPEND(samples->decoded, samples->decoded_count, samples->decoded_capacity);
    *added = (struct instruction){run->mix->module->checksum, offset, .function = run->function};
    return added->counts;
}

/* The stall has the numbers from `first` on in each hundred. */
static void decode_stall(struct samples *samples, const struct run *run, uint64_t until, const struct fake_stall *stall,
                         unsigned first)
{
    uint64_t from = count_below(run->decoded, 100, first, stall->percent);
    uint64_t to = count_below(until, 100, first, stall->percent);
    if (strcmp(stall->reason, "dropped") == 0) {
        samples->dropped += to - from;
    } else if (strcmp(stall->reason, "non-user") == 0) {
        samples->non_user += to - from;
    } else if (strcmp(stall->reason, "unexplained") != 0) {
        uint32_t index = reason_index(stall->reason);
        for (uint64_t i = 0; i < stall->instructions; i++) {
            uint64_t count = count_between(from, to, stall->instructions, i, 1);
            if (!count)
                continue;
            uint32_t *counts = counts_at(samples, run, stall->offset + i * INSTRUCTION_BYTES);
            counts[index] += (uint32_t)count;
            counts[index + 1] += (uint32_t)count_between(run->decoded, until, 100, first, stall->not_issued_percent);
        }
    }
}

static void decode_run(struct samples *samples, struct run *run, uint64_t until)
{
    if (until <= run->decoded)
        return;
    samples->total += until - run->decoded;
    if (!run->mix)
        samples->non_user += until - run->decoded;
    for (unsigned i = 0, first = 0; run->mix && i < run->mix->count; first += run->mix->stalls[i++].percent)
        decode_stall(samples, run, until, &run->mix->stalls[i], first);
    run->decoded = until;
}

void samples_decode(struct samples *samples, bool to_the_end)
{
    uint64_t due_ns = to_the_end ? UINT64_MAX : wsg_now_ns() - FAKE_PC_LAG_NS, latest_ns = 0;
    for (size_t i = 0; i < samples->run_count; i++)
        if (samples->runs[i].end_ns <= due_ns)
            latest_ns = WSG_MAX(latest_ns, samples->runs[i].end_ns);
    size_t kept = 0;
    for (size_t i = 0; i < samples->run_count; i++) {
        struct run *run = &samples->runs[i];
        bool whole = to_the_end || run->end_ns < latest_ns;
        uint64_t due = samples_in(samples, WSG_MAX(WSG_MIN(run->end_ns, due_ns), run->start_ns) - run->start_ns);
        decode_run(samples, run, whole ? due : due - WSG_MIN(due, FAKE_PC_HELD_SAMPLES));
        if (!whole)
            samples->runs[kept++] = *run;
    }
    samples->run_count = kept;
}

static void write_record(const struct samples *samples, const struct instruction *instruction,
                         CUpti_PCSamplingPCData *record)
{
    record->cubinCrc = instruction->checksum;
    record->pcOffset = instruction->offset;
    record->functionName = (char *)instruction->function;
    record->stallReasonCount = 0;
    for (size_t place = 0; place < REASONS; place++) {
        uint32_t index = reason_listed(place), count = instruction->counts[index];
        if (count && samples->wanted_reasons >> index & 1)
            record->stallReason[record->stallReasonCount++] = (CUpti_PCSamplingStallReason){index, count};
    }
}

void samples_show(const struct samples *samples, CUpti_PCSamplingData *data)
{
    data->totalNumPcs = WSG_MIN(samples->decoded_count, data->collectNumPcs);
    data->remainingNumPcs = samples->decoded_count - data->totalNumPcs;
    data->totalSamples = samples->total;
    data->droppedSamples = samples->dropped;
    data->nonUsrKernelsTotalSamples = samples->non_user;
    for (size_t i = 0; i < data->totalNumPcs; i++)
        write_record(samples, &samples->decoded[i], (void *)((char *)data->pPcData + i * RECORD_BYTES));
}

void samples_hand_over(struct samples *samples, CUpti_PCSamplingData *data)
{
    samples_show(samples, data);
    samples->total = samples->dropped = samples->non_user = 0;
    samples->decoded_count = data->remainingNumPcs;
    if (samples->decoded_count)
        memmove(samples->decoded, samples->decoded + data->totalNumPcs,
                samples->decoded_count * sizeof *samples->decoded);
}

void samples_free(struct samples *samples)
{
    free(samples->runs);
    free(samples->decoded);
}
