/* Recognises a process that has modules from cling-cc. */
#pragma once

#include "base/compiler.h"

struct rebuilt {
    bool nullify, context;
};

/* The features of the modules that are loaded now. Aborts if one is for another interface. */
struct rebuilt rebuilt_find(void);
