/* The ELF notes of the loaded modules. */
#pragma once

#include "base/compiler.h"

/* `module` is empty for the program itself. */
typedef void note_visitor(const char *module, uint32_t type, uint32_t value, void *context);

/* Visits every note of this name whose data is one 32-bit value. Takes the loader's lock. */
void notes_visit(const char *name, note_visitor *visit, void *context);
