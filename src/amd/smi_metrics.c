#include "amd/smi_metrics.h"

#include <string.h>

#include "amd/smi_abi.h"
#include "base/array.h"

#define AS_NAME(name, ...) name,
enum field { WSG_SMI_EACH_METRIC(AS_NAME) };

#define AS_PLACE(name, member, bytes, count, since, ...) {bytes, count, since, {__VA_ARGS__}},
static const struct place {
    unsigned bytes, count, since, offsets[3];
} places[] = {WSG_SMI_EACH_METRIC(AS_PLACE)};

/* The kernel's SMU_THROTTLER bits: limits on power and current, and on temperature. */
#define POWER_THROTTLERS UINT64_C(0xffffffff)
#define THERMAL_THROTTLERS UINT64_C(0x00ffffff00000000)
#define HOTSPOT_THROTTLER (UINT64_C(1) << 36)

enum {
    DISCRETE_FORMAT = 1, /* the tables of other APUs than the MI300A have other members and units */
    LAST_OLD_REVISION = 5,
    COOL_HOTSPOT_C = 90,
};

struct table {
    const unsigned char *bytes;
    struct wsg_smi_version version;
    uint64_t revision;
};

bool wsg_smi_layout_is_known(struct wsg_smi_version version)
{
    if (version.major == WSG_SMI_OLDEST_MAJOR)
        return version.minor >= WSG_SMI_OLDEST_MINOR;
    return version.major > WSG_SMI_OLDEST_MAJOR && version.major <= WSG_SMI_NEWEST_MAJOR;
}

static unsigned count_of(const struct table *table, enum field field)
{
    return field == JPEG_BUSY && table->version.major < 26 ? WSG_SMI_OLD_JPEG_ENGINES : places[field].count;
}

/* AMD SMI exists on little-endian machines only. */
static uint64_t element(const struct table *table, enum field field, size_t index)
{
    const struct place *place = &places[field];
    if (table->revision < place->since)
        return WSG_AMD_UNKNOWN;
    uint64_t value = 0;
    size_t offset = place->offsets[WSG_MAX(table->version.major, 25U) - 25];
    memcpy(&value, table->bytes + offset + index * place->bytes, place->bytes);
    return value == UINT64_MAX >> (64 - 8 * place->bytes) ? WSG_AMD_UNKNOWN : value;
}

/* Over the elements that are supported. Returns their number. */
static unsigned add_up(const struct table *table, enum field field, uint64_t *sum)
{
    unsigned known = 0;
    *sum = 0;
    for (unsigned i = 0; i < count_of(table, field); i++) {
        uint64_t value = element(table, field, i);
        known += value != WSG_AMD_UNKNOWN;
        *sum += value != WSG_AMD_UNKNOWN ? value : 0;
    }
    return known;
}

static uint64_t total(const struct table *table, enum field field)
{
    uint64_t sum;
    return add_up(table, field, &sum) ? sum : WSG_AMD_UNKNOWN;
}

/* Of several engines or clocks, their mean. */
static double level(const struct table *table, enum field field)
{
    uint64_t sum;
    unsigned known = add_up(table, field, &sum);
    return known ? (double)sum / known : NAN;
}

static double percent(const struct table *table, enum field field)
{
    double value = level(table, field);
    return value <= 100 ? value : NAN;
}

static double either(double first, double second)
{
    return isnan(first) ? second : first;
}

static void decode_media(const struct table *table, double *levels)
{
    bool whole = element(table, PARTITIONS, 0) == 1;
    levels[WSG_AMD_VCN_BUSY] = either(whole ? percent(table, VCN_BUSY) : NAN, percent(table, VCN_ACTIVITY));
    levels[WSG_AMD_JPEG_BUSY] = either(whole ? percent(table, JPEG_BUSY) : NAN, percent(table, JPEG_ACTIVITY));
    levels[WSG_AMD_MEDIA_BUSY] =
        either(percent(table, MM_ACTIVITY), fmax(levels[WSG_AMD_VCN_BUSY], levels[WSG_AMD_JPEG_BUSY]));
}

/* Radeons, and Instincts before the MI300, say which limits hold at this moment. */
static void decode_throttlers(const struct table *table, double *levels)
{
    uint64_t bits = element(table, THROTTLERS, 0);
    if (bits == WSG_AMD_UNKNOWN || table->revision > places[THROTTLERS].since)
        return;
    if (levels[WSG_AMD_HOTSPOT_TEMPERATURE] < COOL_HOTSPOT_C) /* RDNA 3 and 4 set this bit even when idle */
        bits &= ~HOTSPOT_THROTTLER;
    levels[WSG_AMD_POWER_THROTTLE] = bits & POWER_THROTTLERS ? 100 : 0;
    levels[WSG_AMD_THERMAL_THROTTLE] = bits & THERMAL_THROTTLERS ? 100 : 0;
}

/* Later Instincts count the cycles in which each held. */
static void decode_residency(const struct table *table, struct wsg_smi_residency *last, double *levels)
{
    static const enum field limits[WSG_COUNT_OF(last->held)] = {POWER_CYCLES, PROCHOT_CYCLES, SOCKET_HEAT_CYCLES,
                                                                VR_HEAT_CYCLES, HBM_HEAT_CYCLES};
    uint64_t cycles = element(table, CYCLES, 0);
    bool advanced = last->cycles != 0 && cycles != WSG_AMD_UNKNOWN && cycles > last->cycles;
    for (size_t i = 0; i < WSG_COUNT_OF(limits); i++) {
        uint64_t held = element(table, limits[i], 0);
        double *share = &levels[limits[i] == POWER_CYCLES ? WSG_AMD_POWER_THROTTLE : WSG_AMD_THERMAL_THROTTLE];
        if (advanced && held != WSG_AMD_UNKNOWN && held >= last->held[i])
            *share = fmax(*share, fmin(100, 100 * (double)(held - last->held[i]) / (double)(cycles - last->cycles)));
        last->held[i] = held;
    }
    last->cycles = cycles;
}

void wsg_smi_metrics_decode(const unsigned char *bytes, struct wsg_smi_version version, struct wsg_smi_residency *last,
                            struct wsg_amd_reading *reading)
{
    struct table table = {.bytes = bytes, .version = version};
    table.revision = element(&table, REVISION, 0);
    if (element(&table, FORMAT, 0) != DISCRETE_FORMAT || table.revision == WSG_AMD_UNKNOWN)
        return;
    if (version.major == 24 && version.minor < 7)
        table.revision = WSG_MIN(table.revision, (uint64_t)LAST_OLD_REVISION);

    double *levels = reading->levels;
    levels[WSG_AMD_BUSY] = percent(&table, GFX_ACTIVITY);
    levels[WSG_AMD_MEMORY_BUSY] = percent(&table, UMC_ACTIVITY);
    levels[WSG_AMD_POWER] = either(level(&table, POWER), level(&table, AVERAGE_POWER));
    levels[WSG_AMD_HOTSPOT_TEMPERATURE] = level(&table, HOTSPOT);
    levels[WSG_AMD_TEMPERATURE] = either(level(&table, EDGE), level(&table, HOTSPOT));
    levels[WSG_AMD_MEMORY_TEMPERATURE] = level(&table, MEMORY_TEMPERATURE);
    levels[WSG_AMD_CLOCK] = either(level(&table, GFX_CLOCKS), level(&table, GFX_CLOCK)) * 1e6;
    levels[WSG_AMD_MEMORY_CLOCK] = level(&table, MEMORY_CLOCK) * 1e6;
    /* AMD's header calls this GB/s in one struct and Mb/s in another. Its own tool prints Mb/s. */
    levels[WSG_AMD_PCIE_TRAFFIC] = level(&table, PCIE) * 1e6 / 8;
    decode_media(&table, levels);
    decode_throttlers(&table, levels);
    decode_residency(&table, last, levels);

    uint64_t energy = total(&table, ENERGY);
    reading->totals[WSG_AMD_ENERGY] = energy ? energy : WSG_AMD_UNKNOWN; /* RDNA 3 and 4 leave it at 0 */
    reading->totals[WSG_AMD_XGMI_RX] = total(&table, XGMI_READ);
    reading->totals[WSG_AMD_XGMI_TX] = total(&table, XGMI_WRITE);
}
