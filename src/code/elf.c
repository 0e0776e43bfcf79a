#include "code/elf.h"

#include <string.h>

/* From this version of NVIDIA's ABI on, which came with Blackwell, the architecture is the flags' second byte. */
enum { SECOND_ABI = 8 };

static Elf64_Shdr header_of(const struct wsg_elf *elf, uint32_t index)
{
    Elf64_Shdr header = {0};
    if (index < elf->section_count)
        memcpy(&header, elf->bytes + elf->header.e_shoff + index * sizeof header, sizeof header);
    return header;
}

struct wsg_section wsg_elf_section(const struct wsg_elf *elf, uint32_t index)
{
    Elf64_Shdr header = header_of(elf, index);
    struct wsg_section section = {.type = header.sh_type, .link = header.sh_link, .info = header.sh_info};
    section.compressed = header.sh_flags & SHF_COMPRESSED;
    if (index != 0 && header.sh_type != SHT_NOBITS && header.sh_size > 0 && header.sh_offset <= elf->size &&
        header.sh_size <= elf->size - header.sh_offset) {
        section.bytes = elf->bytes + header.sh_offset;
        section.size = header.sh_size;
    }
    return section;
}

static void find_symbols(struct wsg_elf *elf)
{
    uint32_t table = 0;
    for (uint32_t i = 1; i < elf->section_count && !table; i++)
        if (header_of(elf, i).sh_type == SHT_SYMTAB)
            table = i;
    for (uint32_t i = 1; i < elf->section_count && !table; i++)
        if (header_of(elf, i).sh_type == SHT_DYNSYM)
            table = i;
    elf->symbols = wsg_elf_section(elf, table);
    elf->symbol_names = wsg_elf_section(elf, elf->symbols.link);
    elf->symbol_count = elf->symbols.size / sizeof(Elf64_Sym);
    for (uint32_t i = 1; i < elf->section_count; i++)
        if (header_of(elf, i).sh_type == SHT_SYMTAB_SHNDX && header_of(elf, i).sh_link == table)
            elf->symbol_sections = wsg_elf_section(elf, i);
}

bool wsg_elf_open_any(struct wsg_elf *elf, const void *bytes, size_t size)
{
    *elf = (struct wsg_elf){.bytes = bytes, .size = size};
    const Elf64_Ehdr *header = &elf->header;
    if (size < sizeof *header)
        return false;
    memcpy(&elf->header, bytes, sizeof *header);
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_shentsize != sizeof(Elf64_Shdr) ||
        header->e_shoff > size - sizeof(Elf64_Shdr))
        return false;
    /* Numbers that are too large for the file's header stand in that of section 0. */
    elf->section_count = 1;
    Elf64_Shdr first = header_of(elf, 0);
    uint64_t count = header->e_shnum ? header->e_shnum : first.sh_size;
    if (count > (size - header->e_shoff) / sizeof first)
        return false;
    elf->section_count = (uint32_t)count;
    elf->section_names = wsg_elf_section(elf, header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx);
    find_symbols(elf);
    return true;
}

bool wsg_elf_open(struct wsg_elf *elf, const void *bytes, size_t size)
{
    return wsg_elf_open_any(elf, bytes, size) && elf->header.e_machine == EM_CUDA;
}

const char *wsg_elf_string(struct wsg_section strings, uint64_t offset)
{
    return offset < strings.size && strings.bytes[strings.size - 1] == 0 ? (const char *)strings.bytes + offset : "";
}

uint32_t wsg_elf_find(const struct wsg_elf *elf, const char *name)
{
    for (uint32_t i = 1; i < elf->section_count; i++)
        if (strcmp(wsg_elf_string(elf->section_names, header_of(elf, i).sh_name), name) == 0)
            return i;
    return 0;
}

struct wsg_symbol wsg_elf_symbol(const struct wsg_elf *elf, size_t index)
{
    Elf64_Sym symbol = {0};
    if (index < elf->symbol_count)
        memcpy(&symbol, elf->symbols.bytes + index * sizeof symbol, sizeof symbol);
    uint32_t section = symbol.st_shndx < SHN_LORESERVE ? symbol.st_shndx : 0;
    if (symbol.st_shndx == SHN_XINDEX && index < elf->symbol_sections.size / sizeof section)
        memcpy(&section, elf->symbol_sections.bytes + index * sizeof section, sizeof section);
    return (struct wsg_symbol){
        .name = wsg_elf_string(elf->symbol_names, symbol.st_name),
        .function = ELF64_ST_TYPE(symbol.st_info) == STT_FUNC,
        .section = section < elf->section_count ? section : 0,
        .value = symbol.st_value,
        .size = symbol.st_size,
    };
}

unsigned wsg_elf_architecture(const struct wsg_elf *elf)
{
    return elf->header.e_flags >> (elf->header.e_ident[EI_ABIVERSION] >= SECOND_ABI ? 8 : 0) & 0xFF;
}
