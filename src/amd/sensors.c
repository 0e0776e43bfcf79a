#include "amd/sensors.h"

#include "base/array.h"
#include "host/files.h"

/*
 * The driver scales the firmware's numbers, so all ones, which means unsupported, comes out in many forms, such as
 * 65535000 millidegrees. `beyond` is the least of them. Of several files for a level, the first that answers counts.
 */
static const struct file {
    enum wsg_amd_level level;
    bool in_hwmon;
    const char *name;
    double per_unit, beyond;
} files[] = {
    {WSG_AMD_BUSY, false, "gpu_busy_percent", 1, 101},
    {WSG_AMD_MEMORY_BUSY, false, "mem_busy_percent", 1, 101},
    {WSG_AMD_MEDIA_BUSY, false, "vcn_busy_percent", 1, 101},
    {WSG_AMD_MEMORY_USED, false, "mem_info_vram_used", 1, 0x1p60},
    {WSG_AMD_POWER, true, "power1_input", 1e6, 0xffff},
    {WSG_AMD_POWER, true, "power1_average", 1e6, 0xffff},
    {WSG_AMD_POWER_LIMIT, true, "power1_cap", 1e6, 0xffff},
    {WSG_AMD_TEMPERATURE, true, "temp1_input", 1e3, 0xff},
    {WSG_AMD_TEMPERATURE, true, "temp2_input", 1e3, 0xff}, /* an MI300 has no edge sensor */
    {WSG_AMD_HOTSPOT_TEMPERATURE, true, "temp2_input", 1e3, 0xff},
    {WSG_AMD_MEMORY_TEMPERATURE, true, "temp3_input", 1e3, 0xff},
    {WSG_AMD_FAN, true, "pwm1", 2.55, 101},
    {WSG_AMD_CLOCK, true, "freq1_input", 1, 0xffff * 1e6},
    {WSG_AMD_MEMORY_CLOCK, true, "freq2_input", 1, 0xffff * 1e6},
};

static void keep_hwmon(const char *name, void *context)
{
    struct wsg_amd_sensors *sensors = context;
    snprintf(sensors->hwmon, sizeof sensors->hwmon, "hwmon/%s/", name);
}

void wsg_amd_sensors_find(struct wsg_amd_sensors *sensors, const struct wsg_amd_card *card)
{
    *sensors = (struct wsg_amd_sensors){0};
    wsg_file_list(keep_hwmon, sensors, "%s/hwmon", card->folder);
    for (size_t i = 0; i < WSG_COUNT_OF(files); i++)
        if (wsg_file_exists("%s/%s%s", card->folder, files[i].in_hwmon ? sensors->hwmon : "", files[i].name))
            sensors->present |= UINT32_C(1) << i;
}

void wsg_amd_sensors_read(const struct wsg_amd_sensors *sensors, const struct wsg_amd_card *card, uint32_t wanted,
                          struct wsg_amd_reading *reading)
{
    for (size_t i = 0; i < WSG_COUNT_OF(files); i++) {
        const struct file *file = &files[i];
        if (!(sensors->present >> i & 1) || !(wanted >> file->level & 1) || !isnan(reading->levels[file->level]))
            continue;
        uint64_t number;
        if (wsg_file_number(&number, "%s/%s%s", card->folder, file->in_hwmon ? sensors->hwmon : "", file->name) &&
            number != UINT32_MAX && (double)number / file->per_unit < file->beyond)
            reading->levels[file->level] = (double)number / file->per_unit;
    }
}
