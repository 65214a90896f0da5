#include "os/symbol.h"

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

uintptr_t symbol_find_next(const char *name)
{
    struct module libc;
    if (!module_find_libc(&libc))
        return 0;
    bool is_after_ours = false;
    for (const struct link_map *map = _r_debug.r_map; map && map != libc.map; map = map->l_next) {
        uintptr_t address = is_after_ours ? symbol_find(&(struct module){.map = map}, name) : 0;
        if (address)
            return address;
        is_after_ours |= map->l_ld == _DYNAMIC;
    }
    return symbol_find(&libc, name);
}

size_t symbol_count_definitions(const char *name)
{
    size_t count = 0;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        count += symbol_find(&(struct module){.map = map}, name) != 0;
    return count;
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
