#include "os/symbol.h"

#include "base/bits.h"
#include "os/elf.h"

#include <string.h>

#define NAME_MAX_SHOWN 200

uintptr_t symbol_find(const struct module *module, const char *name)
{
    const elf_symbol *found = elf_definition(module, name);
    return found ? module->map->l_addr + found->st_value : 0;
}

bool symbol_is_ours_first(const char *name)
{
    const struct link_map *map = _r_debug.r_map;
    while (map && map->l_ld != _DYNAMIC && !symbol_find(&(struct module){.map = map}, name))
        map = map->l_next;
    return map && map->l_ld == _DYNAMIC;
}

uintptr_t symbol_find_beside(const char *name, const char *companion)
{
    uintptr_t address = 0;
    for (const struct link_map *map = _r_debug.r_map; map && !address; map = map->l_next)
        if (symbol_find(&(struct module){.map = map}, companion))
            address = symbol_find(&(struct module){.map = map}, name);
    return address;
}

void symbol_add_name(struct text *text, const struct module *module, uintptr_t address)
{
    const elf_symbol *symbols = elf_table(module, DT_SYMTAB);
    const char *names = elf_table(module, DT_STRTAB);
    size_t count = symbols && names ? elf_symbol_count(module) : 0;
    for (size_t i = 0; i < count; i++) {
        uintptr_t offset = address - module->map->l_addr - symbols[i].st_value;
        if (symbols[i].st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbols[i].st_info) != STT_FUNC ||
            offset >= symbols[i].st_size)
            continue;
        const char *name = names + symbols[i].st_name;
        text_add(text, " (");
        text_add_printable(text, name, strnlen(name, NAME_MAX_SHOWN));
        text_add(text, "+");
        text_add_hex(text, offset);
        text_add(text, ")");
        return;
    }
}

static void add_hex_bytes(struct text *text, const unsigned char *bytes, size_t count)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < count; i++) {
        text_add_bytes(text, &digits[bytes[i] / 16], 1);
        text_add_bytes(text, &digits[bytes[i] % 16], 1);
    }
}

static void add_build_id_among(struct text *text, uintptr_t next, size_t size, size_t alignment)
{
    for (uintptr_t end = next + size; next + sizeof(ElfW(Nhdr)) <= end;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)next;
        uintptr_t contents = align_up((uintptr_t)(note + 1) + note->n_namesz, alignment);
        if (note->n_type == NT_GNU_BUILD_ID && contents + note->n_descsz <= end &&
            note->n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            add_hex_bytes(text, (const unsigned char *)contents, note->n_descsz);
        next = align_up(contents + note->n_descsz, alignment);
    }
}

void symbol_add_build_id(struct text *text, const struct module *module)
{
    size_t count;
    const ElfW(Phdr) *segments = elf_segments(module, &count);
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_NOTE)
            add_build_id_among(text, module->map->l_addr + segments[i].p_vaddr,
                               segments[i].p_filesz,
                               max_size(segments[i].p_align, sizeof(uint32_t)));
}
