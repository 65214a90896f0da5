/* Reaches the program's C++ library without linking to one. It may have come with a plugin, out of
 * sight of the global scope. `frame` is that of the operator that the program called. */
#pragma once

#include "arch/arch.h"

typedef void cxx_function(void);

/* Calls the new-handler, or throws std::bad_alloc if there is none. */
void cxx_handle_failure(const struct frame *frame);

/* The C++ library's own operator with this mangled name, or NULL. This waits for the loader's
 * lock, and clears dlerror. */
cxx_function *cxx_find_operator(const char *name, const struct frame *frame);

/* The same for a constructor, with neither drawback. */
cxx_function *cxx_find_loaded_operator(const char *name);

/* One attempt of an aligned operator new, in a program that has a malloc of its own. */
void *cxx_allocate_aligned(size_t size, size_t alignment);
