#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct unit {
    const char *name;
    uint64_t scale;
};

/* Done by hand because strtod follows the locale of the program that we are loaded into, and rounds. */
static bool parse_scaled(const char *text, const struct unit *units, uint64_t *out)
{
    unsigned __int128 digits = 0, divisor = 1;
    int count = 0;
    for (bool fraction = false;; text++) {
        if (*text == '.' && !fraction) {
            fraction = true;
        } else if (*text >= '0' && *text <= '9' && count < 20) {
            digits = digits * 10 + (unsigned)(*text - '0');
            divisor *= fraction ? 10 : 1;
            count++;
        } else {
            break;
        }
    }
    if (count == 0)
        return false;
    while (units->name && strcasecmp(units->name, text) != 0)
        units++;
    unsigned __int128 value = digits * units->scale / divisor;
    if ((!units->name && (*text || digits)) || value > INT64_MAX)
        return false;
    *out = (uint64_t)value;
    return true;
}

int wsg_parse_duration(const char *text, uint64_t *ns, struct wsg_error *error)
{
    static const struct unit units[] = {{"ns", 1},         {"us", 1000},       {"µs", 1000},         {"ms", 1000000},
                                        {"s", 1000000000}, {"m", 60000000000}, {"h", 3600000000000}, {NULL, 0}};
    if (parse_scaled(text, units, ns))
        return 0;
    return wsg_error_set(error, EINVAL, "'%s' is not a duration; give a number and ns, us, ms, s, m or h, as in 1.5s",
                         text);
}

int wsg_parse_size(const char *text, uint64_t *bytes, struct wsg_error *error)
{
    static const struct unit units[] = {{"", 1},          {"B", 1},        {"K", 1 << 10},   {"KB", 1 << 10},
                                        {"KiB", 1 << 10}, {"M", 1 << 20},  {"MB", 1 << 20},  {"MiB", 1 << 20},
                                        {"G", 1 << 30},   {"GB", 1 << 30}, {"GiB", 1 << 30}, {NULL, 0}};
    if (parse_scaled(text, units, bytes))
        return 0;
    return wsg_error_set(error, EINVAL, "'%s' is not a size; give bytes, or a number and K, M or G, as in 64M", text);
}

int wsg_parse_one_in(const char *text, uint32_t *count, struct wsg_error *error)
{
    const size_t digits = strspn(text, "0123456789");
    const unsigned long value = text[digits] ? 0 : strtoul(text, NULL, 10);
    if (value < 1 || value > WSG_ONE_IN_MOST)
        return wsg_error_set(error, EINVAL, "'%s' is not a whole number from 1 to %d; write 10 for one in ten", text,
                             WSG_ONE_IN_MOST);
    *count = (uint32_t)value;
    return 0;
}

int wsg_parse_share(const char *text, double *share, struct wsg_error *error)
{
    static const struct unit units[] = {{"%", 10000}, {NULL, 0}};
    uint64_t millionths = 0;
    *share = parse_scaled(text, units, &millionths) ? (double)millionths / 1e6 : 0;
    if (*share >= WSG_SHARE_LEAST && *share <= 1)
        return 0;
    return wsg_error_set(error, EINVAL, "'%s' is not a percentage from 0.01%% to 100%%, as in 1%%", text);
}

static struct wsg_label label_scaled(uint64_t amount, const char *const *names)
{
    struct wsg_label label;
    double value = (double)amount;
    size_t step = 0;
    for (; value >= 999.5 && names[step + 1]; step++)
        value /= 1000;
    int decimals = step == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    snprintf(label.text, sizeof label.text, "%.*f %s", decimals, value, names[step]);
    return label;
}

struct wsg_label wsg_label_duration(uint64_t ns)
{
    static const char *const names[] = {"ns", "us", "ms", "s", NULL};
    return label_scaled(ns, names);
}

struct wsg_label wsg_label_moment(uint64_t ns)
{
    struct wsg_label label;
    snprintf(label.text, sizeof label.text, "%" PRIu64 ".%06" PRIu64 "s", ns / 1000000000, ns / 1000 % 1000000);
    return label;
}

struct wsg_label wsg_label_bytes(uint64_t bytes)
{
    static const char *const names[] = {"B", "kB", "MB", "GB", "TB", "PB", NULL};
    return label_scaled(bytes, names);
}

struct wsg_label wsg_label_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct wsg_label label = {{0}};
    for (int from = 0, to = 0; from < length; from++) {
        if (from > 0 && (length - from) % 3 == 0)
            label.text[to++] = ',';
        label.text[to++] = digits[from];
    }
    return label;
}

struct wsg_label wsg_label_metric(double value, const char *unit)
{
    static const char *const prefixes[] = {"u", "m", "", "k", "M", "G", "T"};
    size_t step = 2;
    for (; value > 0 && value < 0.9995 && step > 0; step--)
        value *= 1000;
    for (; value >= 999.5 && step + 1 < sizeof prefixes / sizeof *prefixes; step++)
        value /= 1000;
    struct wsg_label label;
    const int decimals = value <= 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    snprintf(label.text, sizeof label.text, "%.*f %s%s", decimals, value, prefixes[step], unit);
    return label;
}
