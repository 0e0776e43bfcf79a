/* The verb `metrics`: the hardware counters and the telemetry that `record` and the API can sample. */
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <string.h>

#include "analysis/filter.h"
#include "base/log.h"
#include "cli/screen.h"
#include "cli/verbs.h"
#include "export/text_fit.h"
#include "launcher/injection.h"
#include "nvidia/chip.h"
#include "nvidia/common_counters.h"
#include "sampler/catalogue.h"
#include "sampler/counter_plan.h"

enum { NAME, TYPE, UNIT, SETS, DESCRIPTION, COLUMNS };
enum { INDENT = 4 };

static const struct wsg_column columns[COLUMNS] = {
    [NAME] = {"name", WSG_TYPE_WORD, WSG_ESSENTIAL, NULL},
    [TYPE] = {"type", WSG_TYPE_WORD, WSG_ESSENTIAL, NULL},
    [UNIT] = {"unit", WSG_TYPE_WORD, WSG_ESSENTIAL, NULL},
    [SETS] = {"sets", WSG_TYPE_WORD, WSG_USEFUL, NULL},
    [DESCRIPTION] = {"description", WSG_TYPE_PROSE, WSG_ESSENTIAL, NULL},
};

static const char *const type_names[WSG_METRIC_TYPES] = {
    [WSG_METRIC_COUNTER] = "counter", [WSG_METRIC_RATIO] = "ratio", [WSG_METRIC_THROUGHPUT] = "throughput"};

struct request {
    const char *pattern, *chip;
    int device; /* -1 if none was named */
    int format;
    bool submetrics, telemetry;
    struct wsg_settings settings;
};

static int print_help(void)
{
    printf(
        "Usage: warpsight metrics [OPTION]... [PATTERN]\n"
        "Lists what 'warpsight record' can sample. For --counters: Warpsight's common names, then a chip's counters,\n"
        "ratios and throughputs. For --telemetry, unless a chip or GPU is named: the quantities of the machine.\n"
        "PATTERN is a part of a name or a description, or a pattern with *.\n\n"
        "      --telemetry       only those quantities; it needs no GPU\n"
        "      --chip NAME       of this chip, such as GH100; it needs no GPU\n"
        "      --device N        of the GPU with this CUDA index (default 0)\n"
        "      --submetrics      every full name, such as dram__bytes_read.sum.per_second\n"
        "  -f, --format FORMAT   text, json or csv\n"
        "      --cupti PATH      ask this libcupti.so\n"
        "  -h, --help            print this help\n");
    return WSG_EXIT_OK;
}

static bool is_wanted(const struct request *request, const char *name, const char *description)
{
    return wsg_text_matches(request->pattern, name) || wsg_text_matches(request->pattern, description);
}

static struct wsg_cell *add_row(struct wsg_table *table, const char *name, const char *type, const char *unit,
                                const char *description)
{
    struct wsg_cell *row = wsg_table_add_row(table);
    if (row) {
        row[NAME] = wsg_cell_copy(table, name);
        row[TYPE] = wsg_cell_word(type);
        row[UNIT] = wsg_cell_copy(table, unit);
        row[DESCRIPTION] = wsg_cell_copy(table, description);
    }
    return row;
}

static bool chip_offers(struct wsg_chip *chip, const struct wsg_common_counter *counter)
{
    struct wsg_metric_info info;
    for (size_t i = 0; i < WSG_MOST_TERMS && counter->terms[i]; i++)
        if (wsg_chip_describe(chip, counter->terms[i], &info, &(struct wsg_error){0}) < 0)
            return false;
    return true;
}

/* Without a chip, all of them. */
static void list_common(struct wsg_table *table, const struct request *request, struct wsg_chip *chip)
{
    for (size_t i = 0; i < wsg_common_counter_count; i++) {
        const struct wsg_common_counter *counter = &wsg_common_counters[i];
        if (!is_wanted(request, counter->name, counter->description) || (chip && !chip_offers(chip, counter)))
            continue;
        char sets[128] = "";
        const char *set = NULL;
        for (size_t n = 0, length = 0; (set = wsg_counter_set_with(counter->name, n)); n++)
            length += (size_t)snprintf(sets + length, sizeof sets - length, "%s%s", n ? "," : "", set);
        struct wsg_cell *row = add_row(table, counter->name, "common", counter->unit, counter->description);
        if (row)
            row[SETS] = wsg_cell_copy(table, sets);
    }
}

static bool is_listed(const struct wsg_table *table, const char *name)
{
    for (size_t i = 0; i < table->rows; i++)
        if (wsg_table_row(table, i)[NAME].known && strcmp(wsg_table_row(table, i)[NAME].text, name) == 0)
            return true;
    return false;
}

/* Each name once, though several vendors' collectors, and a hardware counter, may have it. */
static void list_group(struct wsg_table *table, const struct request *request, const char *group)
{
    for (const struct wsg_collector *const *collector = wsg_collectors; *collector; collector++) {
        for (size_t i = 0; i < (*collector)->quantity_count; i++) {
            const struct wsg_quantity *quantity = &(*collector)->quantities[i];
            if ((group && !wsg_name_in_group(quantity->name, group)) || is_listed(table, quantity->name) ||
                !is_wanted(request, quantity->name, quantity->about))
                continue;
            char sets[64];
            snprintf(sets, sizeof sets, "default,%.*s", (int)strcspn(quantity->name, "."), quantity->name);
            struct wsg_cell *row = add_row(table, quantity->name, "telemetry", quantity->unit, quantity->about);
            if (row && !quantity->on_request)
                row[SETS] = wsg_cell_copy(table, sets);
        }
    }
}

/* The last turn takes any group that a new collector brings. */
static void list_telemetry(struct wsg_table *table, const struct request *request)
{
    static const char *const groups[] = {"gpu", "cpu", "host", "program", "process", "net", "rdma", NULL};
    for (size_t i = 0; i < WSG_COUNT_OF(groups); i++)
        list_group(table, request, groups[i]);
}

/* Describing a metric may ask for its suffixes again, which ends the list's life, so the names are kept first. */
static int list_submetrics(struct wsg_table *table, const struct request *request, struct wsg_chip *chip,
                           const char *base, const struct wsg_metric_info *about, struct wsg_error *error)
{
    struct wsg_name_list suffixes;
    int result = wsg_chip_submetrics(chip, base, &suffixes, error);
    if (result < 0)
        return result;
    size_t first = table->rows;
    bool all = is_wanted(request, base, about->description);
    for (size_t i = 0; i < suffixes.count; i++) {
        char name[512];
        snprintf(name, sizeof name, "%s%s", base, suffixes.names[i]);
        if (all || wsg_text_matches(request->pattern, name))
            add_row(table, name, type_names[about->type], "", about->description);
    }
    for (size_t i = first; i < table->rows; i++) {
        struct wsg_cell *row = table->cells + i * COLUMNS;
        struct wsg_metric_info info;
        if (row[NAME].known && wsg_chip_describe(chip, row[NAME].text, &info, &(struct wsg_error){0}) == 0)
            row[UNIT] = wsg_cell_copy(table, info.unit);
    }
    return 0;
}

static int list_chip(struct wsg_table *table, const struct request *request, struct wsg_chip *chip,
                     struct wsg_error *error)
{
    for (enum wsg_metric_type type = 0; type < WSG_METRIC_TYPES; type++) {
        struct wsg_name_list bases = wsg_chip_metrics(chip, type);
        for (size_t i = 0; i < bases.count; i++) {
            struct wsg_metric_info info;
            int result = wsg_chip_describe(chip, bases.names[i], &info, error);
            if (result == 0 && request->submetrics)
                result = list_submetrics(table, request, chip, bases.names[i], &info, error);
            else if (result == 0 && is_wanted(request, bases.names[i], info.description))
                add_row(table, bases.names[i], type_names[type], info.unit, info.description);
            if (result < 0)
                return result;
        }
    }
    return 0;
}

/* A name is there to be copied and is never shortened, so on a terminal the description goes below it. */
static void print_entries(const struct wsg_table *table, const struct wsg_style *style)
{
    for (size_t i = 0; i < table->rows; i++) {
        const struct wsg_cell *row = wsg_table_row(table, i);
        printf("%s%s%s  (%s", style->bold ? "\033[1m" : "", row[NAME].text, style->bold ? "\033[0m" : "",
               row[TYPE].text);
        if (row[UNIT].known)
            printf(", %s", row[UNIT].text);
        if (row[SETS].known)
            printf("; in %s", row[SETS].text);
        puts(")");
        /* Sub-metrics share their description, which follows the last of them. */
        bool goes_on =
            i + 1 < table->rows && wsg_cells_equal(WSG_TYPE_PROSE, &row[DESCRIPTION], &row[COLUMNS + DESCRIPTION]);
        if (!goes_on) {
            printf("%*s", INDENT, "");
            wsg_write_wrapped(stdout, row[DESCRIPTION].known ? row[DESCRIPTION].text : "(not described)", INDENT,
                              style->width);
        }
    }
}

static int print_metrics(const struct request *request, struct wsg_chip *chip, struct wsg_error *error)
{
    struct wsg_table table = {.columns = columns, .column_count = COLUMNS};
    struct wsg_style style = {0};
    wsg_screen_measure(&style);
    if (!request->telemetry)
        list_common(&table, request, chip);
    if (!request->chip && request->device < 0 && !request->submetrics)
        list_telemetry(&table, request);
    int result = chip ? list_chip(&table, request, chip, error) : 0;
    if (result == 0 && request->format == WSG_FORMAT_TEXT && !table.out_of_memory)
        print_entries(&table, &style);
    else if (result == 0 && (table.out_of_memory || wsg_print_table(request->format, &table, &style) < 0))
        result = wsg_error_set(error, ENOMEM, "out of memory for the list; give a PATTERN");
    if (result == 0 && table.rows == 0)
        wsg_log(WSG_INFO, "no metric%s%s matches '%s'%s", chip ? " of " : "", chip ? wsg_chip_name(chip) : "",
                request->pattern,
                strchr(request->pattern, '.') && !request->submetrics && !request->telemetry ? "; try --submetrics"
                                                                                             : "");
    wsg_table_free(&table);
    return result;
}

static int open_chip(const struct request *request, struct wsg_chip **chip, struct wsg_error *error)
{
    if (request->chip)
        return wsg_chip_open(request->chip, chip, error);
    int device = WSG_MAX(request->device, 0), result = wsg_chip_open_device(device, chip, error);
    if ((result != -EBUSY && result != -EACCES) || wsg_chip_open_model(device, chip, &(struct wsg_error){0}) < 0)
        return result;
    wsg_log(WSG_WARNING, "this card may lack some of %s's metrics, and can't be asked: %s", wsg_chip_name(*chip),
            error->text);
    return 0;
}

/* Where no chip or GPU was named, the common names are worth listing even without one. */
static int list(const struct request *request)
{
    struct wsg_error error, absence;
    if (wsg_settings_check(&request->settings, &error) < 0)
        return wsg_usage_error("metrics", "%s", error.text);
    wsg_injection_clear();
    wsg_injection_choose_cupti(&request->settings);
    struct wsg_chip *chip = NULL;
    int opened = request->telemetry ? 1 : open_chip(request, &chip, &absence);
    if (opened < 0 && (request->chip || request->device >= 0)) {
        wsg_log(WSG_ERROR, "%s", absence.text);
        return opened == -EINVAL || opened == -ENODEV ? WSG_EXIT_USAGE : WSG_EXIT_FAILED;
    }
    int result = print_metrics(request, opened == 0 ? chip : NULL, &error);
    fflush(stdout);
    if (opened == 0)
        wsg_chip_close(chip);
    else if (opened < 0)
        wsg_log(WSG_WARNING, "these are only the common names: %s. '--chip GH100' lists a chip's without a GPU",
                absence.text);
    if (result < 0)
        wsg_log(WSG_ERROR, "%s", error.text);
    return result < 0 ? WSG_EXIT_FAILED : WSG_EXIT_OK;
}

int wsg_verb_metrics(int argc, char **argv)
{
    enum { CHIP = 256, DEVICE, SUBMETRICS, CUPTI, TELEMETRY };
    static const struct option options[] = {
        {"chip", required_argument, NULL, CHIP},
        {"device", required_argument, NULL, DEVICE},
        {"submetrics", no_argument, NULL, SUBMETRICS},
        {"telemetry", no_argument, NULL, TELEMETRY},
        {"format", required_argument, NULL, 'f'},
        {"cupti", required_argument, NULL, CUPTI},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct request request = {.device = -1, .format = WSG_FORMAT_TEXT};
    struct wsg_error error;
    for (int option; (option = getopt_long(argc, argv, ":f:h", options, NULL)) != -1;) {
        if (option == CHIP) {
            request.chip = optarg;
        } else if (option == DEVICE) {
            request.device = (int)WSG_MIN(wsg_positive_number(optarg), (size_t)INT_MAX);
            if (request.device == 0 && strcmp(optarg, "0") != 0)
                return wsg_usage_error("metrics", "--device takes a number from 0, not '%s'", optarg);
        } else if (option == SUBMETRICS) {
            request.submetrics = true;
        } else if (option == TELEMETRY) {
            request.telemetry = true;
        } else if (option == CUPTI) {
            request.settings.cupti = optarg;
        } else if (option != 'f') {
            return option == 'h' ? print_help() : wsg_option_error(option, argv);
        } else if ((request.format = wsg_choose_format(optarg, &error)) < 0) {
            return wsg_usage_error("metrics", "%s", error.text);
        }
    }
    if (request.chip && request.device >= 0)
        return wsg_usage_error("metrics", "give --chip or --device, not both");
    if (request.telemetry && (request.chip || request.device >= 0 || request.submetrics))
        return wsg_usage_error("metrics",
                               "--chip, --device and --submetrics are for hardware counters, not --telemetry");
    if (argc - optind > 1)
        return wsg_usage_error("metrics", "metrics takes one pattern, not also '%s'; quote a *", argv[optind + 1]);
    request.pattern = optind < argc ? argv[optind] : "";
    return list(&request);
}
