/* The UUID of an AMD GPU, by which kernels and telemetry are joined. It needs only libc, so the plug-in shares it. */
#ifndef WSG_AMD_IDENTITY_H
#define WSG_AMD_IDENTITY_H

#include <inttypes.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

enum { WSG_AMD_UUID_BYTES = 96, WSG_AMD_BUS_ID_BYTES = 24 };

/* "0000:03:00.0". `location` is bus << 8 | device << 3 | function, as KFD's topology gives it. */
static inline void wsg_amd_bus_id(char out[WSG_AMD_BUS_ID_BYTES], uint32_t domain, uint32_t location)
{
    snprintf(out, WSG_AMD_BUS_ID_BYTES, "%04" PRIx32 ":%02" PRIx32 ":%02" PRIx32 ".%" PRIx32, domain,
             location >> 8 & 0xff, location >> 3 & 0x1f, location & 7);
}

/*
 * "GPU-" and 16 hex digits, as rocminfo spells it. A card with no unique id (0 or all ones) is "GPU-HOST-0000:03:00.0",
 * where rocminfo would call every such card "GPU-XX".
 */
static inline void wsg_amd_uuid(char out[WSG_AMD_UUID_BYTES], uint64_t unique_id, const char *bus_id)
{
    if (unique_id != 0 && unique_id != UINT64_MAX) {
        snprintf(out, WSG_AMD_UUID_BYTES, "GPU-%016" PRIx64, unique_id);
        return;
    }
    char host[66] = "";
    if (gethostname(host, sizeof host - 1) != 0)
        host[0] = '\0';
    snprintf(out, WSG_AMD_UUID_BYTES, "GPU-%.64s-%.23s", host, bus_id);
}

#endif
