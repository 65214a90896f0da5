#include "os/relink.h"

#include "os/elf.h"
#include "os/symbol.h"
#include "os/vm.h"

#include <string.h>

static const ElfW(Phdr) *
    segment_at(const struct module *module, ElfW(Word) type, const void *address)
{
    size_t count;
    const ElfW(Phdr) *segments = elf_segments(module, &count);
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == type &&
            (uintptr_t)address - module->map->l_addr - segments[i].p_vaddr < segments[i].p_memsz)
            return &segments[i];
    return NULL;
}

void relink_exports(const struct module *from, const struct module *to, const char *const *names,
                    size_t count)
{
    /* Where the table lies among code, the kernel might not let that be executable again. */
    const ElfW(Phdr) *segment = segment_at(from, PT_LOAD, elf_table(from, DT_SYMTAB));
    if (!segment || segment->p_flags != PF_R)
        return;
    char *start = (char *)(from->map->l_addr + segment->p_vaddr);
    if (!vm_set_writable(start, segment->p_memsz, true))
        return;
    for (size_t i = 0; i < count; i++) {
        elf_symbol *entry = (elf_symbol *)elf_definition(from, names[i]);
        uintptr_t address = symbol_find(to, names[i]);
        if (entry && address && ELF64_ST_TYPE(entry->st_info) == STT_FUNC)
            entry->st_value = address - from->map->l_addr;
    }
    vm_set_writable(start, segment->p_memsz, false);
}

static uintptr_t *import_slot(const struct module *module, const char *name)
{
    const ElfW(Rela) *jumps = elf_table(module, DT_JMPREL);
    const elf_symbol *symbols = elf_table(module, DT_SYMTAB);
    const char *names = elf_table(module, DT_STRTAB);
    size_t count = 0;
    for (const ElfW(Dyn) *entry = module->map->l_ld; entry->d_tag != DT_NULL; entry++)
        count = entry->d_tag == DT_PLTRELSZ ? entry->d_un.d_val / sizeof *jumps : count;
    for (size_t i = 0; jumps && symbols && names && i < count; i++)
        if (strcmp(names + symbols[ELF64_R_SYM(jumps[i].r_info)].st_name, name) == 0)
            return (uintptr_t *)(module->map->l_addr + jumps[i].r_offset);
    return NULL;
}

void relink_import(const struct module *module, const char *name, uintptr_t function)
{
    uintptr_t *slot = import_slot(module, name);
    if (!slot)
        return;
    /* The loader protects only the pages whose last byte is marked for that. */
    const char *page_end = (const char *)((uintptr_t)slot | (vm_page_size - 1));
    bool is_protected = segment_at(module, PT_GNU_RELRO, page_end);
    if (is_protected && !vm_set_writable((char *)slot, sizeof *slot, true))
        return;
    *slot = function;
    if (is_protected)
        vm_set_writable((char *)slot, sizeof *slot, false);
}
