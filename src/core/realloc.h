/* realloc. An object keeps its site wherever it moves, since a helper that grows objects of several
 * types would otherwise merge them. */
#pragma once

#include "arch/arch.h"

/* Resizes a small object in a bucket that this thread owns. Returns NULL, having done nothing, if
 * that takes core_reallocate. */
void *core_reallocate_quickly(void *pointer, size_t size);

/* Aborts on a pointer that is not the start of a live object. Returns NULL if there is no memory,
 * and for a size of zero, which frees the object. */
void *core_reallocate(void *pointer, size_t size, const struct frame *frame);
