#include "os/notes.h"

#include "base/bits.h"
#include "os/elf.h"

#include <link.h>
#include <string.h>

struct search {
    const char *name;
    note_visitor *visit;
    void *context;
};

static void search_segment(const struct search *search, const struct dl_phdr_info *module,
                           const ElfW(Phdr) * segment)
{
    const char *start = (const char *)(module->dlpi_addr + segment->p_vaddr);
    size_t alignment = segment->p_align == 8 ? 8 : 4, name_size = strlen(search->name) + 1;
    for (size_t offset = 0; offset + sizeof(ElfW(Nhdr)) <= segment->p_filesz;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(start + offset);
        size_t data = align_up(offset + sizeof *note + note->n_namesz, alignment);
        offset = align_up(data + note->n_descsz, alignment);
        if (offset <= segment->p_filesz && note->n_descsz == sizeof(uint32_t) &&
            note->n_namesz == name_size && memcmp(note + 1, search->name, name_size) == 0)
            search->visit(module->dlpi_name, note->n_type, *(const uint32_t *)(start + data),
                          search->context);
    }
}

static int search_module(struct dl_phdr_info *module, size_t size, void *search)
{
    (void)size;
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_NOTE &&
            elf_is_loaded(module->dlpi_phdr, module->dlpi_phnum, &module->dlpi_phdr[i]))
            search_segment(search, module, &module->dlpi_phdr[i]);
    return 0;
}

void notes_visit(const char *name, note_visitor *visit, void *context)
{
    dl_iterate_phdr(search_module, &(struct search){name, visit, context});
}
