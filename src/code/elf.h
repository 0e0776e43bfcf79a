/*
 * The sections and symbols of a cubin or a host binary, with every offset checked. Not libelf: distributions build
 * its static library so that it can't be part of a shared one, and libwarpsight-tables.so must load on a host without
 * it.
 */
#ifndef WSG_CODE_ELF_H
#define WSG_CODE_ELF_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct wsg_section {
    uint32_t type, link, info;
    bool compressed;
    const uint8_t *bytes; /* NULL, with a size of 0, if it has none or they lie outside the file */
    size_t size;
};

struct wsg_symbol {
    const char *name;
    bool function;
    uint32_t section; /* 0 if it is in none */
    uint64_t value, size;
};

struct wsg_elf {
    const uint8_t *bytes;
    size_t size;
    Elf64_Ehdr header;
    uint32_t section_count;
    size_t symbol_count;
    struct wsg_section section_names, symbols, symbol_names, symbol_sections;
};

/* False if it is no cubin. The bytes must outlive `elf`, which needs no closing. */
bool wsg_elf_open(struct wsg_elf *elf, const void *bytes, size_t size);

/* The same for any 64-bit ELF file. Its symbols are the dynamic ones if it has no others. */
bool wsg_elf_open_any(struct wsg_elf *elf, const void *bytes, size_t size);

/* An index out of range gives an empty one. */
struct wsg_section wsg_elf_section(const struct wsg_elf *elf, uint32_t index);
struct wsg_symbol wsg_elf_symbol(const struct wsg_elf *elf, size_t index);

/* The section's index, or 0. */
uint32_t wsg_elf_find(const struct wsg_elf *elf, const char *name);

/* "" if the offset is outside the section, or the section does not end in a NUL. */
const char *wsg_elf_string(struct wsg_section strings, uint64_t offset);

/* 90 for sm_90. */
unsigned wsg_elf_architecture(const struct wsg_elf *elf);

#endif
