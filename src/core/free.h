/* The slow paths that start from an object. They abort on a pointer that is not the start of a live
 * one. */
#pragma once

#include "pool/object.h"
#include "site/fault.h"

void core_free(void *pointer, const struct frame *frame);
size_t core_usable_size(const void *pointer, const struct frame *frame);

/* The two halves of core_free. */
void core_find_live(enum operation operation, const void *pointer, const struct frame *frame,
                    struct object *object);
void core_release(const struct object *object, const struct frame *frame);

/* Gives back to the kernel all but `keep` bytes of what is empty. Returns whether there was any. */
bool core_trim(size_t keep);

/* Reports a double free that a merge has found. Call with no lock held. */
ALWAYS_INLINE void core_check_for_races(void)
{
    if (UNLIKELY(LOAD(bucket_raced_free)))
        fault_report_double_free(atomic_exchange(&bucket_raced_free, NULL));
}
