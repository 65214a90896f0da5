#include "os/symbol.h"

#include "base/bits.h"
#include "os/elf.h"
#include "os/vm.h"

#include <string.h>

#define NAME_MAX_SHOWN 200

/* A shorter build id, such as a quick hash, might be another module's too. */
#define IDENTITY_MIN 16
#define IDENTITY_MAX (256 * KIB)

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

static struct bytes build_id_among(uintptr_t next, size_t size, size_t alignment)
{
    for (uintptr_t end = next + size; next + sizeof(ElfW(Nhdr)) <= end;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)next;
        uintptr_t contents = align_up((uintptr_t)(note + 1) + note->n_namesz, alignment);
        if (note->n_type == NT_GNU_BUILD_ID && contents + note->n_descsz <= end &&
            note->n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            return (struct bytes){(const unsigned char *)contents, note->n_descsz};
        next = align_up(contents + note->n_descsz, alignment);
    }
    return (struct bytes){0};
}

struct bytes symbol_build_id(const struct module *module)
{
    size_t count;
    const ElfW(Phdr) *segments = elf_segments(module, &count);
    struct bytes id = {0};
    for (size_t i = 0; i < count && !id.size; i++)
        if (segments[i].p_type == PT_NOTE && elf_is_loaded(segments, count, &segments[i]))
            id = build_id_among(module->map->l_addr + segments[i].p_vaddr, segments[i].p_filesz,
                                max_size(segments[i].p_align, sizeof(uint32_t)));
    return id;
}

void symbol_add_build_id(struct text *text, const struct module *module)
{
    static const char digits[] = "0123456789abcdef";
    struct bytes id = symbol_build_id(module);
    for (size_t i = 0; i < id.size; i++) {
        text_add_bytes(text, &digits[id.start[i] / 16], 1);
        text_add_bytes(text, &digits[id.start[i] % 16], 1);
    }
}

/* The read-only segments, from the headers on, if they follow one another. */
static struct bytes read_only_part_of(const struct module *module)
{
    size_t count;
    const ElfW(Phdr) *segments = elf_segments(module, &count);
    uintptr_t end = module->start;
    for (size_t i = 0; i < count; i++) {
        uintptr_t start = module->map->l_addr + segments[i].p_vaddr;
        if (segments[i].p_type != PT_LOAD || (segments[i].p_flags & (PF_W | PF_X)) == PF_W)
            continue;
        if (!(segments[i].p_flags & PF_R) ||
            align_down(start, SMALL_PAGE) > align_up(end, SMALL_PAGE))
            return (struct bytes){0};
        end = start + segments[i].p_memsz;
    }
    return (struct bytes){(const unsigned char *)module->start, end - module->start};
}

struct bytes symbol_identity(const struct module *module)
{
    struct bytes identity = symbol_build_id(module);
    if (identity.size < IDENTITY_MIN)
        identity = read_only_part_of(module);
    return identity.size <= IDENTITY_MAX ? identity : (struct bytes){0};
}
