/* What the parts of the importer for Nsight Systems share. */
#ifndef WSG_IMPORT_NSYS_NSYS_H
#define WSG_IMPORT_NSYS_NSYS_H

#include "import/builder.h"
#include "import/nsys/database.h"
#include "import/sorter.h"

/* A global id holds a thread's id in its lowest bits, then the process's, then the machine's. */
enum { WSG_NSYS_ID_BITS = 24 };
#define WSG_NSYS_ID_MASK ((UINT64_C(1) << WSG_NSYS_ID_BITS) - 1)

struct wsg_nsys_process {
    uint64_t key; /* its global id without the thread's */
    uint64_t rows;
    int64_t last_ns;
    bool works, done, whole_graphs;
    struct wsg_builder *builder; /* during its turn */
    uint64_t nccl_ranks;         /* of the largest communicator that told its rank */
};

struct wsg_nsys {
    struct wsg_import *import;
    struct wsg_database database;
    struct wsg_map processes; /* by key */
    size_t working_count;
    bool identifies_gpus;    /* it has TARGET_INFO_CUDA_DEVICE */
    struct wsg_sorter waits; /* with the recordings of events, by process, event and call */
    struct wsg_map contexts; /* devices of the builder, by process and context */
    struct wsg_map domains;  /* strings of the builder, by process and domain */
    struct wsg_map schemas;  /* of payloads, by domain and schema */
    sqlite3_stmt *flatten_json;
    uint64_t rows, rows_read; /* for the progress line */
};

/* The columns of every table of events begin with a global id, `start` and `end`. */
enum { WSG_NSYS_OWNER, WSG_NSYS_START, WSG_NSYS_END, WSG_NSYS_COMMON };

/* One row of such a table. `row` has its times, and zeroes. */
struct wsg_nsys_event {
    struct wsg_nsys *nsys;
    struct wsg_nsys_process *process;
    struct wsg_builder *builder;
    sqlite3_stmt *source;
    uint64_t thread;
    uint64_t row[WSG_MAX_COLUMNS];
};

struct wsg_nsys_table {
    const char *name, *columns;
    void (*read)(struct wsg_nsys_event *event);
    bool works;      /* its rows are GPU work */
    bool incidental; /* a process that has only such rows is left out */
};

/* The process of the global id in a column, if it is its turn; else NULL. */
struct wsg_nsys_process *wsg_nsys_process_of(struct wsg_nsys *nsys, sqlite3_stmt *row, int column);

/* cuda.c. The list ends with a table without a name. */
extern const struct wsg_nsys_table wsg_nsys_cuda_tables[];
void wsg_nsys_add_waits(struct wsg_nsys *nsys);

/* nvtx.c */
extern const struct wsg_nsys_table wsg_nsys_nvtx_table;
void wsg_nsys_read_domains(struct wsg_nsys *nsys);

/* payloads.c. A text is "key=value key=value", in `out`. */
enum { WSG_NSYS_PAYLOAD_BYTES = 512 };
void wsg_nsys_read_schemas(struct wsg_nsys *nsys);
void wsg_nsys_free_schemas(struct wsg_nsys *nsys);
void wsg_nsys_binary_payload(const struct wsg_nsys *nsys, const uint8_t *bytes, size_t length, char *out);
void wsg_nsys_json_payload(struct wsg_nsys *nsys, struct wsg_text json, char *out);

/* target.c: what is known of the processes whose turn it is, and of their threads and GPUs. */
void wsg_nsys_describe(struct wsg_nsys *nsys);

#endif
