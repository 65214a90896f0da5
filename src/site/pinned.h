/* Return addresses that the probe must leave as they are, because someone else depends on them. */
#pragma once

#include "os/module.h"

/* What unwind information says about the function around a call. */
struct procedure {
    uintptr_t start;
    uintptr_t personality;     /* or zero */
    uintptr_t exception_table; /* its language-specific data, or zero */
};

/* `instruction` is any byte of the call, which lies in `module`. */
bool call_is_pinned(uintptr_t instruction, const struct module *module,
                    const struct procedure *procedure);
