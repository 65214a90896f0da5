/* Recognises a process that has modules from cling-cc. */
#pragma once

#include "core/start.h"

/* The features of the modules that are loaded now. Aborts if one is for another interface. */
struct rebuilt rebuilt_find(void);
