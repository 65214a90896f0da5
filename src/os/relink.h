/* Changes where another module's symbols lead, in this process. Where the kernel does not allow
 * that, nothing happens. These are for start-up, while there is one thread. */
#pragma once

#include "os/module.h"

/* Makes look-ups of these functions in one module find those of another. */
void relink_exports(const struct module *from, const struct module *to, const char *const *names,
                    size_t count);

/* Makes the module's own calls of an imported function go to `function`. */
void relink_import(const struct module *module, const char *name, uintptr_t function);
