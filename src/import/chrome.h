/*
 * What our Chrome export adds so that it can be read back. A metadata event named WSG_CHROME_RECORD has `values`: the
 * name of a kind, and then one row's columns, with strings and regions as text and times as nanoseconds from the
 * timeline's origin. A process begins with a WSG_CHROME_PROCESS in place of a kind.
 */
#ifndef WSG_IMPORT_CHROME_H
#define WSG_IMPORT_CHROME_H

#include "format/schema.h"

#define WSG_CHROME_RECORD "warpsight"
#define WSG_CHROME_PROCESS "process"

/* The values of a WSG_CHROME_PROCESS. FIRST and LAST count only if it is TIMED. */
enum {
    WSG_CHROME_TIMED,
    WSG_CHROME_FIRST,
    WSG_CHROME_LAST,
    WSG_CHROME_ORIGIN_WALL_NS,
    WSG_CHROME_WHOLE,
    WSG_CHROME_PC_ROWS, /* which are not exported */
    WSG_CHROME_PROCESS_VALUES
};

/* The columns that are written as the doubles whose bits they hold. */
static inline uint64_t wsg_chrome_doubles(enum wsg_kind kind)
{
    if (kind == WSG_KIND_SAMPLE)
        return WSG_COLUMN_BIT(WSG_SAMPLE_VALUE);
    if (kind == WSG_KIND_DRAW)
        return WSG_COLUMN_BIT(WSG_DRAW_WEIGHT);
    return kind == WSG_KIND_WORK ? WSG_COLUMN_BIT(WSG_WORK_WEIGHT) : 0;
}

#endif
