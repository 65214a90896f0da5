/* Names for code, read from a loaded module's own headers. Unlike dladdr this takes no lock, so it
 * is safe in a signal handler. */
#pragma once

#include "os/module.h"

/* The address that a module exports under `name`, or zero. */
uintptr_t symbol_find(const struct module *module, const char *name);

/* The same, in the first module that exports `companion` too. It walks the loader's list, so it is
 * for constructors. */
uintptr_t symbol_find_beside(const char *name, const char *companion);

/* The definition that this library's own hides, for a function of libc. Unlike dlsym this is safe
 * in a signal handler: the search ends at libc, before any module that could be unloaded. */
uintptr_t symbol_find_next(const char *name);

/* How many modules export `name`. It walks the loader's list too. */
size_t symbol_count_definitions(const char *name);

/* Whether no module that was loaded before this library defines `name`. */
bool symbol_is_ours_first(const char *name);

/* Adds " (NAME+0xOFFSET)" if an exported function holds `address`. */
void symbol_add_name(struct text *text, const struct module *module, uintptr_t address);
