/* Sums a finding's claims by GPU and by subject, and decides whether they weigh enough. */
#include <errno.h>
#include <stdlib.h>

#include "analysis/inquiry/inquiry.h"
#include "analysis/tally.h"

enum {
    MOST_SUBJECTS = 1 << 15, /* later ones lose their region, and after as many again their names */
    FEWEST_CLAIMS = 3,       /* what happens once or twice is an event, not a habit */
    LEAST_COST_NS = 100000,
};

struct subject_stake {
    struct subject_key {
        uint64_t lane;
        struct wsg_subject subject;
    } key;
    struct wsg_stake stake;
};

int wsg_search_init(struct wsg_search *search, const struct wsg_finding *finding, struct wsg_inquiry *inquiry)
{
    const size_t lanes = wsg_lane_count(inquiry->study->recording);
    *search = (struct wsg_search){.finding = finding,
                                  .inquiry = inquiry,
                                  .state = calloc(1, finding->state_bytes + 1),
                                  .lanes = calloc(lanes, finding->lane_bytes + 1),
                                  .stakes = calloc(lanes, sizeof(struct wsg_stake)),
                                  .subjects = WSG_KEYED_OF(struct subject_stake)};
    return search->state && search->lanes && search->stakes ? 0 : -ENOMEM;
}

void wsg_search_free(struct wsg_search *search)
{
    if (search->state && search->lanes && search->finding->release)
        search->finding->release(search);
    free(search->state);
    free(search->lanes);
    free(search->stakes);
    wsg_keyed_free(&search->subjects);
}

static void add(struct wsg_stake *sum, double ns, double count, uint64_t largest_ns, const struct wsg_piece *example)
{
    sum->ns += ns;
    sum->count += count;
    if (largest_ns > sum->largest_ns) {
        sum->largest_ns = largest_ns;
        sum->example = *example;
        sum->example.gap = NULL;
    }
}

static void claim(struct wsg_search *search, const struct wsg_piece *piece, uint64_t ns, double count)
{
    struct subject_key key = {piece->lane, piece->subject};
    if (search->subjects.count >= MOST_SUBJECTS && !wsg_keyed_get(&search->subjects, &key))
        key.subject.region = 0;
    if (search->subjects.count >= 2 * (size_t)MOST_SUBJECTS && !wsg_keyed_get(&search->subjects, &key))
        key.subject = (struct wsg_subject){0};
    struct subject_stake *own = wsg_keyed_put(&search->subjects, &key);
    search->inquiry->out_of_memory |= !own;
    if (own)
        add(&own->stake, (double)ns * piece->weight, count, ns, piece);
    add(&search->stakes[piece->lane], (double)ns * piece->weight, count, ns, piece);
}

void wsg_claim(struct wsg_search *search, const struct wsg_piece *piece, uint64_t ns)
{
    if (ns)
        claim(search, piece, ns, piece->weight);
}

void wsg_claim_more(struct wsg_search *search, const struct wsg_piece *piece, uint64_t ns)
{
    if (ns)
        claim(search, piece, ns, 0);
}

/* The time at stake, or 0 if it is too little or too rare to be a habit. */
static double habit_ns(const struct wsg_search *search, size_t lane)
{
    const struct wsg_stake *stake = &search->stakes[lane];
    if (stake->ns < LEAST_COST_NS)
        return 0;
    const uint64_t steps = search->inquiry->steady[stake->example.stream].steps;
    const uint64_t between_steps = WSG_MAX(steps, 2) - 1;
    return stake->count >= (double)(steps ? WSG_MIN(between_steps, FEWEST_CLAIMS) : FEWEST_CLAIMS) ? stake->ns : 0;
}

static bool weighs_enough(const struct wsg_search *search, size_t lane)
{
    const double own_ns = habit_ns(search, lane), kin_ns = search->kin ? habit_ns(search->kin, lane) : 0;
    return own_ns > 0 &&
           100 * (own_ns + WSG_MIN(kin_ns, own_ns)) >= search->finding->least_percent * search->inquiry->seen_ns[lane];
}

/* Those that hold two thirds lie on one path, and an inner region has the higher id. */
static uint64_t common_region(struct wsg_search *search, size_t lane)
{
    const struct wsg_region *regions = search->inquiry->study->recording->regions;
    struct wsg_map sums = WSG_MAP_OF(double);
    uint64_t innermost = 0;
    for (size_t i = 0; i < search->subjects.count; i++) {
        const struct subject_stake *own = wsg_keyed_at(&search->subjects, i);
        uint64_t region = own->key.lane == lane ? own->key.subject.region : 0;
        for (size_t level = 0; region > innermost && level < WSG_PATH_LEVELS; level++) {
            double *sum = wsg_map_put(&sums, region);
            search->inquiry->out_of_memory |= !sum;
            if (sum && 3 * (*sum += own->stake.ns) >= 2 * search->stakes[lane].ns)
                innermost = region;
            region = regions[region].parent;
        }
    }
    wsg_map_free(&sums);
    return innermost;
}

static void name_subject(struct wsg_search *search, struct wsg_verdict *verdict)
{
    struct wsg_keyed names = WSG_KEYED_OF(struct subject_stake);
    for (size_t i = 0; i < search->subjects.count; i++) {
        const struct subject_stake *own = wsg_keyed_at(&search->subjects, i);
        if (own->key.lane != verdict->lane)
            continue;
        struct subject_key key = own->key;
        key.subject.region = 0;
        struct subject_stake *sum = wsg_keyed_put(&names, &key);
        search->inquiry->out_of_memory |= !sum;
        if (!sum)
            break;
        add(&sum->stake, own->stake.ns, own->stake.count, own->stake.largest_ns, &own->stake.example);
        if (sum->stake.ns > verdict->named.ns) {
            verdict->named = sum->stake;
            verdict->subject = key.subject;
        }
    }
    wsg_keyed_free(&names);
    verdict->subject.region = common_region(search, verdict->lane);
}

bool wsg_search_weigh(struct wsg_search *search, struct wsg_verdict *verdict)
{
    for (size_t lane = 1; lane < wsg_lane_count(search->inquiry->study->recording); lane++) {
        if (!weighs_enough(search, lane))
            continue;
        if (!verdict->lanes++ || search->stakes[lane].ns > search->stakes[verdict->lane].ns)
            verdict->lane = lane;
    }
    if (!verdict->lanes)
        return false;
    name_subject(search, verdict);
    verdict->cost_ns = search->stakes[verdict->lane].ns;
    verdict->count = search->stakes[verdict->lane].count;
    verdict->stream = verdict->named.example.stream;
    verdict->at_ns = verdict->named.example.start_ns;
    return true;
}
