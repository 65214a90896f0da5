/* Some look-ups reach libc before they reach us: those of a plugin loaded with RTLD_DEEPBIND, as
 * PHP's and Julia's are, and a foreign-function interface's dlsym on libc's handle. They would get
 * glibc's allocator, and pointers of the two heaps would cross. */
#pragma once

/* Points the allocator's names in libc's own symbol table at this library, if it serves the
 * process. Call from a constructor. */
void rebind_start(void);
