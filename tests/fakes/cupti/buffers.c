/* The way of a record: into a borrowed buffer, and back to its lender once that is full or flushed. */
#include <pthread.h>

#include "base/array.h"
#include "base/clock.h"
#include "cupti/parts.h"

#define BIT(kind) ((uint64_t)1 << (kind))

enum { LEAST_RECORD_BYTES = 24 };

struct buffer {
    struct buffer *next;
    uint8_t *bytes;
    size_t size, used, count;
    struct outcome {
        uint64_t finish_ns, times[2];
    } * outcomes;
    uint64_t last_finish_ns;
    bool sealed;
};

/* `handing` is held while buffers go back, so that a flush ends only once all have. It comes before `lock`. */
static pthread_mutex_t handing = PTHREAD_MUTEX_INITIALIZER, lock = PTHREAD_MUTEX_INITIALIZER;

static struct channel {
    uint64_t kinds;
    bool enabled_early; /* kernels were enabled before any context existed, and not disabled since */
    bool nodes_linger;
    struct lender lender;
    struct buffer *buffers; /* the newest first */
    size_t dropped;
} channels[CLASSIC + 1];

static struct fake_cupti_state counts;
static uint64_t to_drop;
static bool dead;
static _Atomic CUpti_TimestampCallbackFunc lent_clock;
static _Atomic int64_t wall_offset_ns;
static void (*_Atomic during_flush)(bool forced);
/* Changed under `handing`. Not thread-local: GCC 12's LeakSanitizer can crash on that in a library that is dlopened. */
static void (*_Atomic before_own_flush)(void);
static _Atomic pthread_t reserving_thread;

uint64_t wall_offset(void)
{
    return (uint64_t)wall_offset_ns;
}

uint64_t clock_read(void)
{
    CUpti_TimestampCallbackFunc read = lent_clock;
    return read ? read() : wsg_now_ns() + wall_offset();
}

void clock_replace(CUpti_TimestampCallbackFunc read)
{
    lent_clock = read;
}

static bool wants(const struct channel *channel, const struct entry *entry)
{
    CUpti_ActivityKind kind = entry->record->kind;
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && entry->of_graph && channel->nodes_linger)
        return true;
    if (kind == CUPTI_ACTIVITY_KIND_MEMCPY2 && !(channel->kinds & BIT(CUPTI_ACTIVITY_KIND_MEMCPY)))
        return false;
    if (kind == CUPTI_ACTIVITY_KIND_CUDA_EVENT && API_VERSION == 18)
        kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION;
    return channel->kinds & BIT(kind);
}

static struct buffer *borrow(struct channel *channel)
{
    struct buffer lent = {.next = channel->buffers};
    size_t most_records;
    if (channel->lender.lend)
        channel->lender.lend(&lent.bytes, &lent.size, &most_records);
    else if (channel->lender.lend_v2)
        channel->lender.lend_v2(&lent.bytes, &lent.size, &most_records, NULL);
    if (!lent.bytes || lent.size < FAKE_RECORD_BYTES)
        return NULL;
    lent.outcomes = fake_allocate(NULL, lent.size / LEAST_RECORD_BYTES * sizeof *lent.outcomes);
    channel->buffers = fake_allocate(NULL, sizeof lent);
    *channel->buffers = lent;
    return channel->buffers;
}

/* Returns whether it needed a new buffer. */
static bool append(struct channel *channel, const struct entry *entry)
{
    int index = (int)(channel - channels);
    size_t bytes = stored_bytes(index, entry->record->kind);
    struct buffer *buffer = channel->buffers;
    bool full = !buffer || buffer->sealed || buffer->used + bytes > buffer->size;
    if (full && buffer)
        buffer->sealed = true;
    if (full && !to_drop)
        buffer = borrow(channel);
    counts.records++;
    if (!buffer || to_drop) {
        to_drop -= to_drop > 0;
        channel->dropped++;
        return full;
    }
    uint64_t *times = stored_times(index, store(index, buffer->bytes + buffer->used, entry->record));
    /* A clock that a tool lends is taken to be CLOCK_MONOTONIC. */
    for (size_t i = 0; times && !entry->dated && !lent_clock && i < 2; i++)
        times[i] += (uint64_t)wall_offset_ns;
    buffer->used += bytes;
    struct outcome *outcome = &buffer->outcomes[buffer->count++];
    outcome->finish_ns = entry->finish_ns;
    if (times) {
        memcpy(outcome->times, times, sizeof outcome->times);
        memset(times, 0, sizeof outcome->times);
    }
    buffer->last_finish_ns = WSG_MAX(buffer->last_finish_ns, entry->finish_ns);
    return full;
}

/* A record has no times until a flush, or its buffer's return, finds its work finished. */
static void fill_in_times(const struct channel *channel, const struct buffer *buffer, uint64_t now_ns)
{
    uint8_t *record = buffer->bytes;
    int index = (int)(channel - channels);
    for (size_t i = 0; i < buffer->count; i++, record += stored_bytes(index, ((CUpti_Activity *)record)->kind)) {
        uint64_t *times = stored_times(index, (CUpti_Activity *)record);
        if (times && buffer->outcomes[i].finish_ns <= now_ns)
            memcpy(times, buffer->outcomes[i].times, sizeof buffer->outcomes[i].times);
    }
}

enum choice { FULL, FINISHED, ALL };

static void hand_back(struct channel *channel, enum choice choice)
{
    struct buffer *chosen = NULL; /* the oldest first */
    pthread_mutex_lock(&lock);
    uint64_t now_ns = wsg_now_ns();
    struct lender lender = channel->lender;
    /* They go back in order, so the oldest that must stay keeps all newer ones too. */
    struct buffer **older = &channel->buffers;
    for (struct buffer *buffer = channel->buffers; buffer && choice != ALL; buffer = buffer->next)
        if (buffer->last_finish_ns > now_ns || (choice == FULL && !buffer->sealed))
            older = &buffer->next;
    for (struct buffer *buffer; (buffer = *older); chosen = buffer) {
        *older = buffer->next;
        buffer->next = chosen;
    }
    for (const struct buffer *held = channel->buffers; held && choice == FINISHED; held = held->next)
        fill_in_times(channel, held, now_ns);
    pthread_mutex_unlock(&lock);
    for (struct buffer *buffer; (buffer = chosen); free(buffer)) {
        chosen = buffer->next;
        fill_in_times(channel, buffer, now_ns);
        if (lender.take)
            lender.take(NULL, 0, buffer->bytes, buffer->size, buffer->used);
        else
            chosen_hand_back((int)(channel - channels), lender.take_v2, buffer->bytes, buffer->size, buffer->used);
        free(buffer->outcomes);
    }
}

static void hand_all_back(enum choice choice)
{
    for (size_t i = 0; i < WSG_COUNT_OF(channels); i++)
        hand_back(&channels[i], choice);
}

void emit(struct entry entry)
{
    bool filled = false;
    pthread_mutex_lock(&lock);
    for (int i = 0; i <= CLASSIC && !dead; i++)
        if ((entry.channel < 0 || entry.channel == i) && wants(&channels[i], &entry))
            filled |= append(&channels[i], &entry);
    pthread_mutex_unlock(&lock);
    if (filled && pthread_mutex_trylock(&handing) == 0) {
        hand_all_back(FULL);
        pthread_mutex_unlock(&handing);
    }
}

static void *run_flush(void *forced)
{
    void (*run)(bool) = during_flush;
    if (run)
        run(*(bool *)forced);
    pthread_mutex_lock(&handing);
    if (*(bool *)forced || !before_own_flush)
        hand_all_back(*(bool *)forced ? ALL : FINISHED);
    pthread_mutex_unlock(&handing);
    return NULL;
}

static void reserve_flush(void (*run)(void))
{
    pthread_mutex_lock(&handing);
    reserving_thread = pthread_self();
    before_own_flush = run;
    pthread_mutex_unlock(&handing);
}

/* The real CUPTI too hands buffers back on a thread of its own while the caller waits. */
void flush(bool forced)
{
    pthread_mutex_lock(&lock);
    counts.flushes++;
    counts.forced_flushes += forced;
    pthread_mutex_unlock(&lock);
    void (*run)(void) = before_own_flush;
    if (run && pthread_equal(reserving_thread, pthread_self())) {
        run();
        reserve_flush(NULL);
    }
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_flush, &forced) != 0)
        fake_fail("no thread for the flush");
    pthread_join(thread, NULL);
}

void channel_register(int channel, struct lender lender)
{
    pthread_mutex_lock(&lock);
    channels[channel].lender = lender;
    pthread_mutex_unlock(&lock);
}

void channel_switch(int index, CUpti_ActivityKind kind, bool on)
{
    struct channel *channel = &channels[index];
    pthread_mutex_lock(&lock);
    channel->kinds = on ? channel->kinds | BIT(kind) : channel->kinds & ~BIT(kind);
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        channel->nodes_linger = !on && (channel->enabled_early || channel->nodes_linger);
        channel->enabled_early = on && (channel->enabled_early || !fake_driver_has_context());
    }
    pthread_mutex_unlock(&lock);
}

static void abandon_buffers(struct channel *channel)
{
    pthread_mutex_lock(&lock);
    for (struct buffer *buffer; (buffer = channel->buffers); free(buffer)) {
        channel->buffers = buffer->next;
        free(buffer->outcomes);
    }
    pthread_mutex_unlock(&lock);
}

void channel_close(int channel)
{
    pthread_mutex_lock(&lock);
    channels[channel].kinds = 0;
    channels[channel].enabled_early = channels[channel].nodes_linger = false;
    pthread_mutex_unlock(&lock);
    pthread_mutex_lock(&handing);
    if (channel == CLASSIC)
        hand_back(&channels[channel], ALL);
    else
        abandon_buffers(&channels[channel]);
    pthread_mutex_unlock(&handing);
    channel_register(channel, (struct lender){0});
    chosen_switch(channel, false);
}

size_t channel_take_dropped(int channel)
{
    pthread_mutex_lock(&lock);
    size_t dropped = channels[channel].dropped;
    channels[channel].dropped = 0;
    pthread_mutex_unlock(&lock);
    return dropped;
}

void finalize(void)
{
    forget_subscribers();
    channel_close(CLASSIC);
    lent_clock = NULL;
    pthread_mutex_lock(&lock);
    counts.finalizations++;
    pthread_mutex_unlock(&lock);
}

static void launch_graph(struct fake_graph_marks *marks, CUcontext context)
{
    if (!marks->launched && subscriber_count() && !pcs_has_session(context))
        marks->non_user = true;
    pthread_mutex_lock(&lock);
    if (marks->traced_in && marks->traced_in <= counts.finalizations)
        fake_fail("a graph that has been traced was launched after cuptiFinalize, and faults");
    for (size_t i = 0; i < WSG_COUNT_OF(channels); i++)
        if (channels[i].kinds & BIT(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) || channels[i].nodes_linger)
            marks->traced_in = counts.finalizations + 1;
    pthread_mutex_unlock(&lock);
}

static void driver_ready(void)
{
    emit_devices(-1);
}

static void drop(uint64_t count)
{
    pthread_mutex_lock(&lock);
    to_drop = count;
    pthread_mutex_unlock(&lock);
}

static void step_clock(int64_t step_ns)
{
    wall_offset_ns += step_ns;
}

void end_tracing(void)
{
    pthread_mutex_lock(&lock);
    dead = true;
    pthread_mutex_unlock(&lock);
}

static void die(const char *message)
{
    end_tracing();
    announce_fatal(message);
}

static void set_during_flush(void (*run)(bool forced))
{
    during_flush = run;
}

static void get_state(struct fake_cupti_state *state)
{
    pthread_mutex_lock(&lock);
    *state = counts;
    for (size_t i = 0; i < WSG_COUNT_OF(channels); i++)
        state->kinds |= channels[i].kinds | (channels[i].nodes_linger ? BIT(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) : 0);
    pthread_mutex_unlock(&lock);
    state->subscribers = subscriber_count();
}

__attribute__((constructor)) static void attach(void)
{
    static const struct fake_cupti hooks = {announce_call, announce_node, announce_module,  announce_destruction,
                                            emit_work,     emit_raw,      driver_ready,     drop,
                                            step_clock,    die,           set_during_flush, reserve_flush,
                                            get_state,     launch_graph};
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    wall_offset_ns = wall.tv_sec * 1000000000 + wall.tv_nsec - (int64_t)wsg_now_ns();
    fake_driver_attach(&hooks);
}
