/* The GPUs' panel: a card with charts for each where there is room, and else a line for each. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "top/panels.h"

enum { CARD_WIDTH = 72, CARD_GAP = 3, CARD_TEXT_ROWS = 3, TALLEST_CHART = 8, HOT_CELSIUS = 85 };

static const char *name_of(const struct wsg_top_gpu *gpu)
{
    return gpu->source->identity.name ? gpu->source->identity.name : "GPU";
}

static const char *short_name_of(const struct wsg_top_gpu *gpu)
{
    static const char *const brands[] = {"NVIDIA ", "GeForce ", "AMD ", "Instinct ", "Radeon "};
    const char *name = name_of(gpu), *instance = strstr(name, " MIG ");
    for (size_t i = 0; i < WSG_COUNT_OF(brands); i++)
        name += strncmp(name, brands[i], strlen(brands[i])) == 0 ? strlen(brands[i]) : 0;
    return instance ? instance + 1 : name;
}

/* A MIG instance has no busy figure, so its SMs' activity stands there. */
static enum wsg_gpu_value load_of(const struct wsg_top_gpu *gpu)
{
    return isnan(gpu->values[WSG_GPU_BUSY]) && !isnan(gpu->values[WSG_GPU_SM]) ? WSG_GPU_SM : WSG_GPU_BUSY;
}

static double memory_of(const struct wsg_top_gpu *gpu)
{
    return (double)gpu->source->identity.memory_bytes;
}

static enum wsg_ink heat_of(const struct wsg_top_gpu *gpu)
{
    return gpu->values[WSG_GPU_TEMPERATURE] >= HOT_CELSIUS ? WSG_INK_ALARM : WSG_INK_PLAIN;
}

static bool is_throttled(const struct wsg_top_gpu *gpu)
{
    return *gpu->throttled && strcmp(gpu->throttled, "no") != 0;
}

/* At its power limit a busy GPU is healthy. */
static enum wsg_ink throttle_ink(const struct wsg_top_gpu *gpu)
{
    return strcmp(gpu->throttled, "power") == 0 || strcmp(gpu->throttled, "setting") == 0 ? WSG_INK_POWER
                                                                                          : WSG_INK_ALARM;
}

static void pair_if_known(struct wsg_pen *pen, const char *name, double value, struct wsg_label (*show)(double))
{
    if (!isnan(value))
        wsg_pen_pair(pen, name, WSG_INK_PLAIN, show(value).text);
}

static void write_traffic(struct wsg_pen *pen, const char *link, const double *rates)
{
    if (!link || (isnan(rates[0]) && isnan(rates[1])))
        return;
    char name[32], both[96];
    snprintf(name, sizeof name, "%s rx/tx ", link);
    const double most = fmax(rates[0], rates[1]), unit = most >= 999.5e6 ? 1e9 : 1e6;
    const int decimals = most / unit < 99.95 && most >= 0.05e6;
    if (isnan(rates[0]) || isnan(rates[1]))
        snprintf(both, sizeof both, "%s, %s", wsg_show_rate(rates[0]).text, wsg_show_rate(rates[1]).text);
    else
        snprintf(both, sizeof both, "%.*f/%.*f %cB/s", decimals, rates[0] / unit, decimals, rates[1] / unit,
                 unit > 1e6 ? 'G' : 'M');
    wsg_pen_pair(pen, name, WSG_INK_PLAIN, both);
}

static void draw_card_title(const struct wsg_top_gpu *gpu, struct wsg_pen pen)
{
    char label[32];
    snprintf(label, sizeof label, " GPU %s ", gpu->label);
    wsg_pen_write(&pen, WSG_INK_HEADING, label);
    pen.x++;
    wsg_pen_write(&pen, WSG_INK_STRONG, pen.end - pen.x < CARD_WIDTH - 8 ? short_name_of(gpu) : name_of(gpu));
    pen.x += 2;
    if (gpu->silent)
        wsg_pen_pair(&pen, "", WSG_INK_ALARM, "does not answer");
    if (!isnan(gpu->values[WSG_GPU_TEMPERATURE]))
        wsg_pen_pair(&pen, "", heat_of(gpu), wsg_show_celsius(gpu->values[WSG_GPU_TEMPERATURE]).text);
    pair_if_known(&pen, "", gpu->values[WSG_GPU_CLOCK], wsg_show_clock);
    if (is_throttled(gpu))
        wsg_pen_pair(&pen, "throttled: ", throttle_ink(gpu), gpu->throttled);
    pair_if_known(&pen, "fan ", gpu->values[WSG_GPU_FAN], wsg_show_percent);
}

static void draw_card(const struct wsg_top *top, const struct wsg_top_gpu *gpu, struct wsg_box box)
{
    const double *values = gpu->values, limit = values[WSG_GPU_POWER_LIMIT];
    const enum wsg_gpu_value load = load_of(gpu);
    const struct {
        const char *name;
        enum wsg_gpu_value value;
        struct wsg_label text;
        double full;
        enum wsg_ink ink;
    } charts[] = {
        {load == WSG_GPU_SM ? "SM " : "busy ", load, wsg_show_percent(values[load]), 100, WSG_INK_LOAD},
        {"memory ", WSG_GPU_MEMORY, wsg_show_memory(values[WSG_GPU_MEMORY], memory_of(gpu)), memory_of(gpu),
         WSG_INK_MEMORY},
        {"power ", WSG_GPU_POWER, wsg_show_power(values[WSG_GPU_POWER], limit), limit, WSG_INK_POWER},
    };
    draw_card_title(gpu, wsg_pen_in(box, 0));
    for (int i = 0; i < 3; i++) {
        const int from = (box.width + 2) * i / 3, to = (box.width + 2) * (i + 1) / 3 - 2;
        const struct wsg_box chart = {box.x + from, box.y + 2, to - from, box.height - CARD_TEXT_ROWS};
        struct wsg_pen pen = wsg_pen_in(chart, -1);
        wsg_pen_write(&pen, charts[i].ink, charts[i].name);
        wsg_pen_write(&pen, WSG_INK_STRONG, charts[i].text.text);
        wsg_draw_history(top, &gpu->histories[charts[i].value], charts[i].full, charts[i].ink, chart);
    }
    struct wsg_pen pen = wsg_pen_in(box, box.height - 1);
    pair_if_known(&pen, "SM ", load == WSG_GPU_SM ? NAN : values[WSG_GPU_SM], wsg_show_percent);
    pair_if_known(&pen, "tensor ", values[WSG_GPU_TENSOR], wsg_show_percent);
    pair_if_known(&pen, "DRAM ", values[WSG_GPU_DRAM], wsg_show_percent);
    write_traffic(&pen, "PCIe", &values[WSG_GPU_PCIE_RX]);
    write_traffic(&pen, gpu->link, &values[WSG_GPU_LINK_RX]);
}

/* Returns 0 if cards don't fit. Of the ways to lay them out, the one with the tallest charts is taken. */
static int draw_cards(const struct wsg_top *top, struct wsg_box box)
{
    const int count = (int)top->gpu_count;
    int across = 0, height = CARD_TEXT_ROWS;
    for (int tried = 1; tried <= WSG_MIN(count, (box.width + CARD_GAP) / (CARD_WIDTH + CARD_GAP)); tried++) {
        const int fits = WSG_MIN((box.height + 1) / ((count + tried - 1) / tried) - 1, CARD_TEXT_ROWS + TALLEST_CHART);
        across = fits > height ? tried : across;
        height = WSG_MAX(height, fits);
    }
    if (!across)
        return 0;
    const int pitch = (box.width + CARD_GAP) / across;
    for (int i = 0; i < count; i++)
        draw_card(
            top, &top->gpus[i],
            (struct wsg_box){box.x + i % across * pitch, box.y + i / across * (height + 1), pitch - CARD_GAP, height});
    return (count + across - 1) / across * (height + 1) - 1;
}

/* clang-format off */
enum { LABEL, NAME, BUSY, CHART, MEMORY, POWER, HEAT, CLOCK, THROTTLE, SM, TENSOR, DRAM, PCIE, LINK = PCIE + 2, FIELDS = LINK + 2 };
/* clang-format on */

static void draw_line(const struct wsg_top *top, const struct wsg_top_gpu *gpu, const struct wsg_list_column *columns,
                      struct wsg_pen pen)
{
    const double *values = gpu->values;
    wsg_pen_cell(&pen, &columns[LABEL], WSG_INK_STRONG, gpu->label);
    wsg_pen_cell(&pen, &columns[NAME], WSG_INK_PLAIN, short_name_of(gpu));
    if (gpu->silent) {
        wsg_pen_write(&pen, WSG_INK_ALARM, "does not answer");
        return;
    }
    wsg_pen_cell(&pen, &columns[BUSY], WSG_INK_STRONG, wsg_show_percent(values[load_of(gpu)]).text);
    wsg_draw_history(top, &gpu->histories[load_of(gpu)], 100, WSG_INK_LOAD,
                     (struct wsg_box){pen.x, pen.y, -columns[CHART].width, 1});
    wsg_pen_cell(&pen, &columns[CHART], WSG_INK_PLAIN, "");
    wsg_pen_cell(&pen, &columns[MEMORY], WSG_INK_MEMORY, wsg_show_memory(values[WSG_GPU_MEMORY], memory_of(gpu)).text);
    wsg_pen_cell(&pen, &columns[POWER], WSG_INK_POWER,
                 wsg_show_power(values[WSG_GPU_POWER], values[WSG_GPU_POWER_LIMIT]).text);
    wsg_pen_cell(&pen, &columns[HEAT], heat_of(gpu), wsg_show_celsius(values[WSG_GPU_TEMPERATURE]).text);
    wsg_pen_cell(&pen, &columns[CLOCK], WSG_INK_PLAIN, wsg_show_clock(values[WSG_GPU_CLOCK]).text);
    wsg_pen_cell(&pen, &columns[THROTTLE], is_throttled(gpu) ? throttle_ink(gpu) : WSG_INK_FAINT,
                 *gpu->throttled ? gpu->throttled : "-");
    for (int i = 0; i < 3; i++)
        wsg_pen_cell(&pen, &columns[SM + i], WSG_INK_PLAIN, wsg_show_percent(values[WSG_GPU_SM + i]).text);
    for (int i = 0; i < 4; i++)
        wsg_pen_cell(&pen, &columns[PCIE + i], WSG_INK_PLAIN, wsg_show_rate(values[WSG_GPU_PCIE_RX + i]).text);
}

/* Columns are as wide as the GPUs' totals need, and one that no GPU fills is left out. */
static void measure(const struct wsg_top *top, struct wsg_list_column *columns)
{
    bool filled[FIELDS] = {0};
    for (const struct wsg_top_gpu *gpu = top->gpus; gpu < top->gpus + top->gpu_count; gpu++) {
        const double limit = gpu->values[WSG_GPU_POWER_LIMIT];
        const int name = WSG_MIN(wsg_terminal_width_of(short_name_of(gpu)), 16);
        columns[LABEL].width = WSG_MAX(columns[LABEL].width, (int)strlen(gpu->label));
        columns[NAME].width = WSG_MIN(columns[NAME].width, -name);
        columns[POWER].width = WSG_MAX(columns[POWER].width, (int)strlen(wsg_show_power(limit, limit).text));
        filled[THROTTLE] |= *gpu->throttled != '\0';
        for (int i = 0; i < 3; i++)
            filled[SM + i] |= !isnan(gpu->values[WSG_GPU_SM + i]);
        for (int i = 0; i < 4; i++)
            filled[PCIE + i] |= !isnan(gpu->values[WSG_GPU_PCIE_RX + i]);
    }
    for (int i = THROTTLE; i < FIELDS; i++)
        columns[i].width = filled[i] ? columns[i].width : 0;
}

static int draw_lines(const struct wsg_top *top, struct wsg_view_state *state, struct wsg_box box)
{
    struct wsg_list_column columns[FIELDS] = {
        {"GPU", 3, 0},       {"MODEL", -5, 3},   {"BUSY", 4, 0},     {"", -8, 2},
        {"MEMORY", 12, 0},   {"POWER", 6, 1},    {"TEMP", 5, 1},     {"CLOCK", 8, 5},
        {"THROTTLE", -8, 4}, {"SM", 4, 6},       {"TENSOR", 6, 6},   {"DRAM", 4, 6},
        {"PCIE RX", 10, 7},  {"PCIE TX", 10, 7}, {"LINK RX", 10, 8}, {"LINK TX", 10, 8},
    };
    measure(top, columns);
    const int spare = wsg_columns_fit(columns, FIELDS, box.width), count = (int)top->gpu_count;
    columns[CHART].width -= columns[CHART].width ? spare : 0;
    wsg_columns_head(columns, FIELDS, -1, wsg_pen_in(box, 0));
    const bool paged = count >= box.height;
    const int page = paged ? WSG_MAX(box.height - 2, 1) : count;
    state->gpu_page %= (count + page - 1) / page;
    const int first = state->gpu_page * page, end = WSG_MIN(first + page, count);
    for (int i = first; i < end && 1 + i - first < box.height; i++)
        draw_line(top, &top->gpus[i], columns, wsg_pen_in(box, 1 + i - first));
    if (!paged)
        return 1 + count;
    char more[64];
    snprintf(more, sizeof more, "%d to %d of %d; Tab shows the next", first + 1, end, count);
    if (box.height > 2)
        wsg_terminal_write(box.x, box.y + box.height - 1, box.width, WSG_INK_FAINT, more);
    return box.height;
}

int wsg_panel_gpus(const struct wsg_top *top, struct wsg_view_state *state, struct wsg_box box)
{
    if (box.height < 1)
        return 0;
    if (!top->gpu_count) {
        wsg_terminal_write(box.x, box.y, box.width, WSG_INK_FAINT,
                           top->ticks ? "No GPU to show; 'warpsight doctor' checks this machine." : "Looking for GPUs");
        return 1;
    }
    const int rows = state->compact ? 0 : draw_cards(top, box);
    return rows ? rows : draw_lines(top, state, box);
}
