#include "base/pc_rate.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"

#define MIB (UINT64_C(1) << 20)

/* Two seconds of samples, at 16 bytes from each of 128 multiprocessors at 2 GHz. The buffer is resident host memory. */
#define BUFFER_BYTES_TIMES_PERIOD (UINT64_C(1) << 43)
#define DEFAULT_BUFFER_LEAST (16 * MIB)
#define DEFAULT_BUFFER_MOST (512 * MIB)
#define BUFFER_LEAST MIB
#define BUFFER_MOST (4095 * MIB)

static int refuse_period(const char *text, struct wsg_error *error)
{
    return wsg_error_set(error, EINVAL,
                         "the period of PC samples is a number of cycles, a power of two from 2^5 to 2^31 such as "
                         "65536 or 2^16, and not %s",
                         text);
}

static int refuse_buffer(struct wsg_error *error)
{
    return wsg_error_set(error, EINVAL, "the buffer of PC samples must be from 1M to 4095M");
}

int wsg_pc_rate_settle(struct wsg_pc_rate *rate, struct wsg_error *error)
{
    uint64_t period = rate->period_cycles ? rate->period_cycles : WSG_PC_PERIOD_DEFAULT;
    if (period < WSG_PC_PERIOD_LEAST || period > WSG_PC_PERIOD_MOST || (period & (period - 1)))
        return refuse_period(wsg_label_count(period).text, error);
    rate->period_cycles = period;
    if (!rate->buffer_bytes)
        rate->buffer_bytes =
            WSG_MIN(WSG_MAX(BUFFER_BYTES_TIMES_PERIOD / period, DEFAULT_BUFFER_LEAST), DEFAULT_BUFFER_MOST);
    return rate->buffer_bytes < BUFFER_LEAST || rate->buffer_bytes > BUFFER_MOST ? refuse_buffer(error) : 0;
}

/* 0 if it is no number. */
static uint64_t read_period(const char *text)
{
    uint64_t cycles = 0;
    if (strncmp(text, "2^", 2) != 0)
        return wsg_parse_size(text, &cycles, NULL) == 0 ? cycles : 0;
    char *end;
    unsigned long exponent = strtoul(text + 2, &end, 10);
    return *end || end == text + 2 || exponent > 63 ? 0 : UINT64_C(1) << exponent;
}

int wsg_pc_rate_read(struct wsg_pc_rate *rate, const char *period, const char *buffer, struct wsg_error *error)
{
    *rate = (struct wsg_pc_rate){.period_cycles = period ? read_period(period) : 0};
    if (period && !rate->period_cycles) {
        struct wsg_error quoted;
        wsg_error_set(&quoted, 0, "'%s'", period);
        return refuse_period(quoted.text, error);
    }
    struct wsg_error why;
    if (buffer && wsg_parse_size(buffer, &rate->buffer_bytes, &why) < 0)
        return wsg_error_set(error, EINVAL, "the buffer of PC samples: %s", why.text);
    return buffer && !rate->buffer_bytes ? refuse_buffer(error) : wsg_pc_rate_settle(rate, error);
}
