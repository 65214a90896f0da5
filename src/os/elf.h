/* A loaded module's own tables. Reading them takes no lock, so it is safe in a signal handler. */
#pragma once

#include "os/module.h"

typedef ElfW(Sym) elf_symbol;

/* The table that an entry of the dynamic section points at, or NULL. */
const void *elf_table(const struct module *module, ElfW(Sxword) tag);

size_t elf_symbol_count(const struct module *module);

/* The symbol that the module exports under `name`, or NULL. */
const elf_symbol *elf_definition(const struct module *module, const char *name);

const ElfW(Phdr) * elf_segments(const struct module *module, size_t *count);

/* Tools that rewrite a module can leave it with a note segment that is not loaded. */
bool elf_is_loaded(const ElfW(Phdr) * segments, size_t count, const ElfW(Phdr) * segment);
