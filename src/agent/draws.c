#include "agent/draws.h"

#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/hash.h"

/* A budget makes some twenty draws a second, so these last far longer than a record is late. */
enum { KEPT_DRAWS = 1 << 13 };

struct draw {
    _Atomic uint64_t weight;
    uint64_t start_ns, end_ns, doubt_ppm, cost_ns;
};

_Atomic uint32_t wsg_open_draw;

static struct draw recent[KEPT_DRAWS];
static uint32_t opened, delivered;
static _Atomic uint32_t closed;
static double charged_ns;
static struct wsg_windows windows = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void finish(uint64_t end_ns)
{
    struct draw *draw = &recent[opened % KEPT_DRAWS];
    draw->end_ns = end_ns;
    draw->cost_ns = (uint64_t)charged_ns;
    charged_ns = 0;
    closed = opened;
}

void wsg_draws_close(void)
{
    if (!wsg_open_draw)
        return;
    wsg_open_draw = 0;
    finish(wsg_now_ns());
    wsg_windows_set(&windows, false);
}

/* No launch falls between two draws that adjoin. */
void wsg_draws_open(double weight, double doubt)
{
    uint64_t now_ns = wsg_now_ns();
    if (wsg_open_draw)
        finish(now_ns);
    struct draw *draw = &recent[++opened % KEPT_DRAWS];
    draw->weight = wsg_sample_bits(weight);
    draw->doubt_ppm = (uint64_t)(doubt * 1e6);
    draw->start_ns = now_ns;
    wsg_windows_set(&windows, true);
    wsg_open_draw = opened;
}

void wsg_draws_charge(double cost_ns)
{
    charged_ns += cost_ns;
}

uint64_t wsg_draws_weight_bits(uint32_t serial)
{
    return serial ? atomic_load_explicit(&recent[serial % KEPT_DRAWS].weight, memory_order_relaxed) : 0;
}

struct wsg_windows *wsg_draws_windows(void)
{
    return &windows;
}

void wsg_draws_deliver(struct wsg_outbox *outbox)
{
    uint32_t last = closed;
    if (last - delivered > KEPT_DRAWS / 2)
        delivered = last - KEPT_DRAWS / 2;
    while (delivered != last) {
        const struct draw *draw = &recent[++delivered % KEPT_DRAWS];
        const uint64_t row[WSG_DRAW_COLUMNS] = {
            [WSG_START] = draw->start_ns,           [WSG_END] = draw->end_ns,
            [WSG_DRAW_SERIAL] = delivered,          [WSG_DRAW_WEIGHT] = draw->weight,
            [WSG_DRAW_DOUBT_PPM] = draw->doubt_ppm, [WSG_DRAW_COST_NS] = draw->cost_ns};
        wsg_outbox_add(outbox, WSG_KIND_DRAW, row);
    }
}

double wsg_draws_random(void)
{
    static uint64_t count;
    const uint64_t seed[] = {++count, wsg_now_ns(), (uint64_t)getpid()};
    return (double)(wsg_hash_bytes(seed, sizeof seed) >> 11) * 0x1p-53;
}

void wsg_draws_abandon(void)
{
    wsg_open_draw = closed = opened = delivered = 0;
    charged_ns = 0;
    windows = WSG_WINDOWS_INIT;
}
