/* The ways in which a stored number becomes a value of SQL, and a macro for a column of each sort. */
#ifndef WSG_SQL_FIELDS_H
#define WSG_SQL_FIELDS_H

#include "sql/schema.h"

/* clang-format off */
#define WSG_SQL_EACH_READER(X)                                                                                    \
    X(source) X(process) X(pid) X(rank) X(host) X(time) X(duration) X(moment) X(number) X(nonzero) X(device) X(flag)        \
    X(word) X(known_word) X(string) X(symbol) X(work_name) X(short_name) X(region) X(leaf) X(depth) X(thread_name) \
    X(real) X(weight) X(of_kernel) X(of_transfer) X(whole_payload) X(real_payload) X(stall_reason) X(checksum) \
    X(line) X(work_line) X(if_reserved)

#define WSG_SQL_DECLARE_READER(name) struct wsg_cell wsg_sql_read_##name(const struct wsg_sql_place *place, uint64_t value);
WSG_SQL_EACH_READER(WSG_SQL_DECLARE_READER)

#define WSG_SQL_FIELD(name, type, reader, column, detail) {name, WSG_TYPE_##type, wsg_sql_read_##reader, column, detail, NULL}
#define WSG_SQL_NUMBER(name, column) WSG_SQL_FIELD(name, COUNT, number, column, 0)
#define WSG_SQL_ID(name, column)     WSG_SQL_FIELD(name, ID, nonzero, column, 0) /* 0 is NULL */
#define WSG_SQL_DEVICE(name, column) WSG_SQL_FIELD(name, ID, device, column, 0)
#define WSG_SQL_STRING(name, column) WSG_SQL_FIELD(name, WORD, string, column, 0)
#define WSG_SQL_REGION(column)       WSG_SQL_FIELD("region", PATH, region, column, 0)
#define WSG_SQL_FLAG(name, bit)      WSG_SQL_FIELD(name, BOOLEAN, flag, WSG_FLAGS, bit)
#define WSG_SQL_WORD(name, column, namer)       {name, WSG_TYPE_WORD, wsg_sql_read_word, column, 0, namer}
#define WSG_SQL_KNOWN_WORD(name, column, namer) {name, WSG_TYPE_WORD, wsg_sql_read_known_word, column, 0, namer}
#define WSG_SQL_STACK(column)  WSG_SQL_ID("stack", column), WSG_SQL_FIELD("place", WORD, line, column, 0)
#define WSG_SQL_THREAD(column) WSG_SQL_ID("thread", column), WSG_SQL_FIELD("thread_name", WORD, thread_name, column, 0)

#define WSG_SQL_TIMES                                      \
    WSG_SQL_FIELD("start_ns", MOMENT, time, WSG_START, 0), \
    WSG_SQL_FIELD("end_ns", MOMENT, time, WSG_END, 0),     \
    WSG_SQL_FIELD("duration_ns", NANOSECONDS, duration, WSG_END, 0)

#define WSG_SQL_PROCESS                                \
    WSG_SQL_FIELD("source", ID, source, WSG_START, 0), \
    WSG_SQL_FIELD("pid", ID, pid, WSG_START, 0),       \
    WSG_SQL_FIELD("rank", ID, rank, WSG_START, 0),     \
    WSG_SQL_FIELD("host", WORD, host, WSG_START, 0),   \
    WSG_SQL_FIELD("process", WORD, process, WSG_START, 0)
/* clang-format on */

#endif
