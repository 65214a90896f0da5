#include "os/notes.h"

#include "base/bits.h"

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

/* Tools that rewrite a module can leave it with a note segment that is not loaded. */
static bool is_loaded(const struct dl_phdr_info *module, const ElfW(Phdr) * segment)
{
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *load = &module->dlpi_phdr[i];
        if (load->p_type == PT_LOAD && (load->p_flags & PF_R) &&
            segment->p_vaddr >= load->p_vaddr &&
            segment->p_vaddr + segment->p_filesz <= load->p_vaddr + load->p_filesz)
            return true;
    }
    return false;
}

static int search_module(struct dl_phdr_info *module, size_t size, void *search)
{
    (void)size;
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_NOTE && is_loaded(module, &module->dlpi_phdr[i]))
            search_segment(search, module, &module->dlpi_phdr[i]);
    return 0;
}

void notes_visit(const char *name, note_visitor *visit, void *context)
{
    dl_iterate_phdr(search_module, &(struct search){name, visit, context});
}
