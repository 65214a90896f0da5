/* For the functions of libc that this library only watches, and passes on. */
#pragma once

#include "os/symbol.h"

/* The function of this name that ours hides. */
#define NEXT(name)                                                                                 \
    __extension__({                                                                                \
        static _Atomic uintptr_t next_;                                                            \
        if (!LOAD(next_))                                                                          \
            STORE(next_, symbol_find_next(#name));                                                 \
        (__typeof__(name) *)LOAD(next_);                                                           \
    })
