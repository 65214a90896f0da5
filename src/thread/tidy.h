/* Gives empty current buckets back to their pools, so that other threads can use them and the hot
 * queue can purge them. There is no helper thread: this happens when the heap grows, and as time
 * passes while the program allocates. Call these with no lock held. */
#pragma once

#include "thread/heap.h"

/* Notes that the thread takes fresh memory. Now and then that tidies its heap, and idle ones. */
void heap_note_growth(struct heap *heap, size_t bytes);

/* Looks at the clock, and does what is due. */
void heap_note_time(struct heap *heap);

/* Does that if the countdown has run out, and starts it again. Returns whether requests may still
 * be served without the policies. */
static inline bool heap_continue(struct heap *heap)
{
    if (LIKELY(LOAD(heap->countdown) > 0))
        return true;
    heap_note_time(heap);
    return heap_restart_countdown(heap);
}

/* Gives back this thread's buckets, and takes the parked ones of every other heap. */
void heaps_reclaim(void);
