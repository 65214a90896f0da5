/* Freeing, where the fast path does not apply. */
#pragma once

#include "arch/arch.h"
#include "pool/object.h"
#include "thread/heap.h"

/* Moves a bucket of the heap's whose live objects have fallen to its watch. The heap is locked. */
void heap_review_locked(struct heap *heap, struct descriptor *bucket);

/* The second step of remote frees, whose bits have been set. */
void bucket_count_remote(struct descriptor *bucket, int32_t count);

/* Frees a small object of one-time memory, or one that will be withheld. Returns false, having done
 * nothing, for any other pointer or if the slow path is needed. */
bool release_one_time_quickly(const void *pointer);

/* Frees an object that was just found live. Returns false if another thread freed it first. */
bool object_release(const struct object *object, const struct frame *frame);
