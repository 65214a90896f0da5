#include "os/identity.h"

#include "base/bits.h"
#include "os/elf.h"
#include "os/vm.h"

#include <string.h>

/* A shorter build id, such as a quick hash, might be another module's too. */
#define IDENTITY_MIN 16
#define IDENTITY_MAX (256 * KIB)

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

struct bytes module_build_id(const struct module *module)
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

void module_add_build_id(struct text *text, const struct module *module)
{
    static const char digits[] = "0123456789abcdef";
    struct bytes id = module_build_id(module);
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

struct bytes module_identity(const struct module *module)
{
    struct bytes identity = module_build_id(module);
    if (identity.size < IDENTITY_MIN)
        identity = read_only_part_of(module);
    return identity.size <= IDENTITY_MAX ? identity : (struct bytes){0};
}
