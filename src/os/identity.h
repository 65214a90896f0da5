/* What tells one build of a loaded module from another. This takes no lock, so it is safe in a
 * signal handler. */
#pragma once

#include "os/module.h"

/* Adds the build id in hexadecimal, if the module has one. */
void module_add_build_id(struct text *text, const struct module *module);

struct bytes {
    const unsigned char *start;
    size_t size;
};

/* It may be none. */
struct bytes module_build_id(const struct module *module);

/* Bytes that are equal only in modules with the same code: the build id, or else the code itself if
 * there is little. They may be none. */
struct bytes module_identity(const struct module *module);
