/* Loaded modules: the program and its shared libraries. Nothing here takes the loader's lock or
 * allocates, so it is safe under dlopen, inside dl_iterate_phdr and in a signal handler. */
#pragma once

#include "base/text.h"

#include <link.h>

/* The loader's record of a module is over 1 KiB in every glibc, most of it private. */
#define MODULE_RECORD_MIN 512

struct module {
    const struct link_map *map; /* the loader frees this when it unloads the module */
    uintptr_t start, end;
    const unsigned char *unwind_table; /* .eh_frame_hdr, or NULL */
};

bool module_find(uintptr_t address, struct module *module);

bool module_find_libc(struct module *module);

static inline bool module_contains(const struct module *module, uintptr_t address)
{
    return address - module->start < module->end - module->start;
}

const char *module_name(const struct module *module);

/* Whether `address` lies in the dynamic loader. */
bool module_is_loader(uintptr_t address);

bool module_is_libc(uintptr_t address);

void modules_start(void);

/* Looks the program's name up now, since a sandbox may forbid that later. */
void modules_note_program_name(void);

/* Adds "MODULE+0xOFFSET", with the offset that addr2line takes, or else the bare address. */
void module_add_location(struct text *text, uintptr_t address);
