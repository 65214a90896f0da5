#include "os/symbol.h"

#include "os/vm.h"

#include <string.h>
#include <sys/auxv.h>

#define NAME_MAX_SHOWN 200
#define GNU_HASH_SEED 5381
#define GNU_HASH_FACTOR 33

typedef ElfW(Sym) symbol;

struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    uintptr_t filter[]; /* then the buckets, then the chains */
};

static const void *dynamic_table(const struct module *module, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = module->map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag != tag)
            continue;
        /* The loader relocates these entries only where it can write to them. */
        uintptr_t base = module->map->l_addr;
        return (const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < base ? base : 0));
    }
    return NULL;
}

/* Only the hash tables tell how long the symbol table is. */
static size_t symbol_count(const struct module *module)
{
    const uint32_t *hash = dynamic_table(module, DT_HASH);
    if (hash)
        return hash[1];
    const struct gnu_hash *table = dynamic_table(module, DT_GNU_HASH);
    if (!table)
        return 0;
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *chains = buckets + table->bucket_count;
    size_t last = 0;
    for (size_t i = 0; i < table->bucket_count; i++)
        last = max_size(last, buckets[i]);
    if (last == 0 || last < table->first_symbol)
        return 0;
    while (!(chains[last - table->first_symbol] & 1))
        last++;
    return last + 1;
}

static const symbol *definition_at(const struct module *module, size_t index, const char *name)
{
    const symbol *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    bool matches = symbols && names && symbols[index].st_shndx != SHN_UNDEF &&
                   strcmp(names + symbols[index].st_name, name) == 0;
    return matches ? &symbols[index] : NULL;
}

static uint32_t gnu_hash_of(const char *name)
{
    uint32_t hash = GNU_HASH_SEED;
    for (; *name; name++)
        hash = hash * GNU_HASH_FACTOR + (unsigned char)*name;
    return hash;
}

static const symbol *definition(const struct module *module, const char *name)
{
    const symbol *found = NULL;
    const struct gnu_hash *table = dynamic_table(module, DT_GNU_HASH);
    if (!table || table->bucket_count == 0) {
        for (size_t i = symbol_count(module); !found && i-- > 0;)
            found = definition_at(module, i, name);
        return found;
    }
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *chains = buckets + table->bucket_count;
    for (size_t i = buckets[gnu_hash_of(name) % table->bucket_count]; i != 0; i++) {
        found = definition_at(module, i, name);
        if (found || chains[i - table->first_symbol] & 1)
            break;
    }
    return found;
}

uintptr_t symbol_find(const struct module *module, const char *name)
{
    const symbol *found = definition(module, name);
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
    const symbol *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    size_t count = symbols && names ? symbol_count(module) : 0;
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

static const ElfW(Phdr) * segments_of(const struct module *module, size_t *count)
{
    /* The loader may know a program with holes as several modules, one for each segment. */
    if (!module->map->l_name[0]) {
        *count = getauxval(AT_PHNUM);
        return (const ElfW(Phdr) *)getauxval(AT_PHDR);
    }
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)module->start;
    bool is_mapped = memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
                     header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) <= getauxval(AT_PAGESZ);
    *count = is_mapped ? header->e_phnum : 0;
    return (const ElfW(Phdr) *)(module->start + header->e_phoff);
}

static const ElfW(Phdr) * segment_at(const struct module *module, const void *address)
{
    size_t count;
    const ElfW(Phdr) *segments = segments_of(module, &count);
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_LOAD &&
            (uintptr_t)address - module->map->l_addr - segments[i].p_vaddr < segments[i].p_memsz)
            return &segments[i];
    return NULL;
}

void symbols_redirect(const struct module *from, const struct module *to, const char *const *names,
                      size_t count)
{
    /* Where the table lies among code, the kernel might not let that be executable again. */
    const ElfW(Phdr) *segment = segment_at(from, dynamic_table(from, DT_SYMTAB));
    if (!segment || segment->p_flags != PF_R)
        return;
    char *start = (char *)(from->map->l_addr + segment->p_vaddr);
    if (!vm_set_writable(start, segment->p_memsz, true))
        return;
    for (size_t i = 0; i < count; i++) {
        symbol *entry = (symbol *)definition(from, names[i]);
        uintptr_t address = symbol_find(to, names[i]);
        if (entry && address && ELF64_ST_TYPE(entry->st_info) == STT_FUNC)
            entry->st_value = address - from->map->l_addr;
    }
    vm_set_writable(start, segment->p_memsz, false);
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
    const ElfW(Phdr) *segments = segments_of(module, &count);
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_NOTE)
            add_build_id_among(text, module->map->l_addr + segments[i].p_vaddr,
                               segments[i].p_filesz,
                               max_size(segments[i].p_align, sizeof(uint32_t)));
}
