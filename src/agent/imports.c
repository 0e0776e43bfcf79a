#include "agent/imports.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct tables {
    uint64_t values[DT_JMPREL + 1]; /* of the dynamic section, by tag */
    uintptr_t sealed, sealed_end;   /* the pages that the loader made read-only once it had filled them */
};

/* glibc has made the dynamic section's addresses absolute; other loaders have not. */
static void *loaded(const struct dl_phdr_info *object, uintptr_t address)
{
    address += address < object->dlpi_addr ? object->dlpi_addr : 0;
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

static struct tables read_tables(const struct dl_phdr_info *object, uintptr_t page_bytes)
{
    struct tables tables = {0};
    for (const Elf64_Phdr *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        const uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_RELRO) {
            tables.sealed = start & -page_bytes;
            tables.sealed_end = (start + segment->p_memsz) & -page_bytes;
        }
        for (const Elf64_Dyn *entry = loaded(object, start); segment->p_type == PT_DYNAMIC && entry->d_tag; entry++)
            if (entry->d_tag > 0 && entry->d_tag <= DT_JMPREL)
                tables.values[entry->d_tag] = entry->d_un.d_val;
    }
    return tables;
}

bool wsg_import_reroute(const struct dl_phdr_info *object, const char *symbol, void *replacement)
{
    /* Calls go through the first table, unless the library was built with -fno-plt. */
    static const int relocations[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const uintptr_t page_bytes = (uintptr_t)sysconf(_SC_PAGESIZE);
    const struct tables tables = read_tables(object, page_bytes);
    const Elf64_Sym *symbols = loaded(object, tables.values[DT_SYMTAB]);
    const char *names = loaded(object, tables.values[DT_STRTAB]);
    for (size_t table = 0; table < 2; table++) {
        const Elf64_Rela *rows = loaded(object, tables.values[relocations[table][0]]);
        for (size_t i = 0; i < tables.values[relocations[table][1]] / sizeof *rows; i++) {
            if (strcmp(names + symbols[ELF64_R_SYM(rows[i].r_info)].st_name, symbol) != 0)
                continue;
            const uintptr_t slot = object->dlpi_addr + rows[i].r_offset;
            void *page = loaded(object, slot & -page_bytes);
            const bool sealed = slot >= tables.sealed && slot < tables.sealed_end;
            if (sealed && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0)
                return false;
            __atomic_store_n((void **)loaded(object, slot), replacement, __ATOMIC_RELEASE);
            if (sealed)
                mprotect(page, page_bytes, PROT_READ);
            return true;
        }
    }
    return false;
}
