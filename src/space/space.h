/* The linear heap of blocks, and the meta-heap that mirrors it.
 *
 * The heap starts at a random address in the empty middle of the address space and is mapped in
 * steps as it grows, so a limit on address space is met only by real use. It only grows: each
 * block is carved once. */
#pragma once

#include "os/lock.h"
#include "space/descriptor.h"

struct space {
    char *base;
    _Atomic size_t carved; /* bytes from the base on that have descriptors */
    struct descriptor *descriptors;
    struct remote_slots *remote_slots;
    size_t capacity; /* the most that can be carved */

    /* Whether every block of a long run leads to its head, as those of buckets always do. That
     * makes interior pointers quick to look up, and costs 1.6% of the run even if it is untouched.
     * Set at start-up. */
    bool link_long_runs;

    /* Takes back a dying run's `policy_data`, with locks held. Set at start-up. */
    void (*release_policy_data)(void *data);
};

extern HIDDEN struct space space;

void space_start(void);
void space_locks(lock_action *action);

/* The bytes from the base on that are carved, or mapped and waiting to be. */
size_t space_mapped(void);

/* Returns the head of a run of fresh, zeroed blocks with only `blocks` set, or NULL. */
struct descriptor *space_carve(size_t blocks, size_t alignment);

/* Ends the life of adjacent runs, whose memory has been purged. Dead spans merge, and give back
 * their descriptors and page tables. */
void space_mark_dead(struct descriptor *head, size_t blocks);

/* Calls `visit` on every head in address order, with the space locked, until it returns false. */
void space_walk(bool (*visit)(struct descriptor *head, void *context), void *context);

static inline bool space_contains(const void *address)
{
    return (uintptr_t)address - (uintptr_t)space.base < LOAD(space.carved);
}

/* The descriptor of the block at an address that the space contains. */
static inline struct descriptor *descriptor_at(const void *address)
{
    return &space.descriptors[((uintptr_t)address - (uintptr_t)space.base) >> BLOCK_SHIFT];
}

static inline char *descriptor_start(const struct descriptor *descriptor)
{
    return space.base + (size_t)(descriptor - space.descriptors) * BLOCK_SIZE;
}

static inline _Atomic uint64_t *descriptor_remote_slots(const struct descriptor *descriptor)
{
    return space.remote_slots[descriptor - space.descriptors].bits;
}
