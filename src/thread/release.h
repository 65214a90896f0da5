/* Freeing, where the fast path does not apply. */
#pragma once

#include "arch/arch.h"
#include "pool/object.h"
#include "thread/heap.h"

/* Moves a bucket of the heap's whose live objects have fallen to its watch. The heap is locked. */
void heap_review_locked(struct heap *heap, struct descriptor *bucket);

/* Frees an object that was just found live. Returns false if another thread freed it first. */
bool object_release(const struct object *object, const struct frame *frame);
