#include "os/elf.h"

#include "base/bits.h"

#include <string.h>
#include <sys/auxv.h>

#define GNU_HASH_SEED 5381
#define GNU_HASH_FACTOR 33

struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    uintptr_t filter[]; /* then the buckets, then the chains */
};

const void *elf_table(const struct module *module, ElfW(Sxword) tag)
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
size_t elf_symbol_count(const struct module *module)
{
    const uint32_t *hash = elf_table(module, DT_HASH);
    if (hash)
        return hash[1];
    const struct gnu_hash *table = elf_table(module, DT_GNU_HASH);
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

static const elf_symbol *definition_at(const struct module *module, size_t index, const char *name)
{
    const elf_symbol *symbols = elf_table(module, DT_SYMTAB);
    const char *names = elf_table(module, DT_STRTAB);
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

const elf_symbol *elf_definition(const struct module *module, const char *name)
{
    const elf_symbol *found = NULL;
    const struct gnu_hash *table = elf_table(module, DT_GNU_HASH);
    if (!table || table->bucket_count == 0) {
        for (size_t i = elf_symbol_count(module); !found && i-- > 0;)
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

const ElfW(Phdr) * elf_segments(const struct module *module, size_t *count)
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

bool elf_is_loaded(const ElfW(Phdr) * segments, size_t count, const ElfW(Phdr) * segment)
{
    for (const ElfW(Phdr) *load = segments; load < segments + count; load++)
        if (load->p_type == PT_LOAD && (load->p_flags & PF_R) &&
            segment->p_vaddr >= load->p_vaddr &&
            segment->p_vaddr + segment->p_filesz <= load->p_vaddr + load->p_filesz)
            return true;
    return false;
}
