/* Some look-ups reach libc before they reach us: those of a plugin loaded with RTLD_DEEPBIND, as
 * PHP's and Julia's are, and a foreign-function interface's dlsym on libc's handle. They would get
 * glibc's allocator, and pointers of the two heaps would cross. */
#pragma once

#include "arch/arch.h"
#include "os/module.h"

extern HIDDEN _Atomic bool rebind_is_done;

/* rebind_now points the allocator's names in libc's own symbol table at this library, if it serves
 * the process. rebind_start, for a constructor, does that if it cannot wait. */
void rebind_start(void);
COLD void rebind_now(void);

/* The edit copies a dozen of libc's pages, and matters only after a dlopen. So it waits until the
 * loader allocates, which that does before it binds a symbol or returns a handle. */
static inline void rebind_before_request(const struct frame *frame)
{
    if (UNLIKELY(!LOAD(rebind_is_done)) && module_is_loader(frame->return_address))
        rebind_now();
}
