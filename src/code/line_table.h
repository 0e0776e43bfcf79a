/*
 * A cubin's DWARF line table, as ptxas writes it. Every function's section begins at address 0, so only the relocations
 * tell whose rows are whose, and an extension of NVIDIA's names the row that an inlined row was called from.
 */
#ifndef WSG_CODE_LINE_TABLE_H
#define WSG_CODE_LINE_TABLE_H

#include "code/elf.h"

struct wsg_line_file {
    char *path;
    uint64_t size, time; /* when it was compiled; both 0 if it was never on disk */
};

/* Holds from its offset to the next row's. */
struct wsg_line_row {
    uint32_t offset; /* in the section */
    uint32_t file;   /* 1 + its index; 0 if it names none */
    uint32_t line;
    uint32_t caller;  /* 1 + the index of an earlier row; 0 if it is not inlined */
    uint32_t inlined; /* where that function's name is in .debug_str; beyond its end if unknown */
};

struct wsg_line_table {
    struct wsg_line_file *files;
    size_t file_count, file_capacity;
    struct wsg_line_row *rows;
    size_t row_count, row_capacity;
    struct wsg_line_sequence *sequences;
    size_t sequence_count, sequence_capacity;
    bool has_callers;
    bool damaged; /* the sequences before the damage, and those of other units, are there */
};

/* A cubin without that section gives an empty table. Returns 0 or -ENOMEM; the table must be freed either way. */
int wsg_line_table_read(struct wsg_line_table *table, const struct wsg_elf *elf, const char *section_name);
void wsg_line_table_free(struct wsg_line_table *table);

/* The row of an instruction, or NULL. */
const struct wsg_line_row *wsg_line_table_find(const struct wsg_line_table *table, uint32_t section, uint64_t offset);

#endif
