/* Starts the heap and the policies, from `options`. */
#pragma once

#include "os/options.h"

/* What the loaded modules were rebuilt for. */
struct rebuilt {
    bool nullify, context;
};

/* Returns false if there is no memory. It may then be tried again. */
bool core_start(struct rebuilt rebuilt, line_sink *complain);
