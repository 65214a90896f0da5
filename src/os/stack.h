/* Which memory belongs to the stack that a thread is running on. A thread's own stack lasts as long
 * as the thread. Of any other, such as a coroutine's, nothing is remembered. */
#pragma once

#include "base/compiler.h"

/* Addresses that are known to be readable, and to follow one another without a hole. */
struct stack_span {
    uintptr_t start, end;
    bool is_own; /* it is all of the thread's own stack above `start` */
};

void stacks_start(void);

/* Whether an address is near the top of the first thread's stack, where nothing else is mapped. */
bool stack_is_first(uintptr_t address);

/* Whether it is no further than `distance` from that top. */
bool stack_is_first_top(uintptr_t address, size_t distance);

/* Makes a span the thread's own stack, if that is where it lies. Returns `is_own`. */
bool stack_span_claim(struct stack_span *span);

/* Extends a span upward over the word at `address`. Returns false if that is on another stack. */
bool stack_span_extend(struct stack_span *span, uintptr_t address);
