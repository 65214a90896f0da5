/* The linear heap of blocks, and the meta-heap that mirrors it.
 *
 * The heap starts at a random address in the empty middle of the address space and is mapped in
 * steps as it grows, so a limit on address space is met only by real use. It only grows, and a
 * block is carved again only after the collector has reclaimed it. Blocks lie above its base, and
 * small blocks below. */
#pragma once

#include "os/lock.h"
#include "space/descriptor.h"

struct space {
    char *base;
    _Atomic size_t carved;   /* bytes from the base on that have descriptors */
    _Atomic intptr_t lowest; /* from the base to the last small block, so at most zero */
    struct descriptor *descriptors;
    struct slot_bitmap *remote_slots;
    struct slot_bitmap *withheld_slots;
    uint64_t *targets[2];        /* of stale pointers and of live ones; see targets.h */
    size_t capacity;             /* the most that can be carved */
    _Atomic bool has_holes;      /* some carved addresses may not be mapped */
    _Atomic uint32_t recyclings; /* rises before a descriptor can come to serve another site */
};

extern HIDDEN struct space space;

void space_start(void);
void space_locks(lock_action *action);

/* The bytes from the base on that are carved, or mapped and waiting to be. */
size_t space_mapped(void);

/* Whether an address is mapped for the heap and has not been carved. */
bool space_has_in_store(const void *address);

/* Each returns the head of a run of fresh, zeroed blocks with only `blocks` and `start` set, or
 * NULL. Small blocks run out long before the others do. */
struct descriptor *space_carve(size_t blocks, size_t alignment);
struct descriptor *space_carve_small(void);

/* space_carve, unless the kernel would refuse glibc an object of `size`. */
struct descriptor *space_carve_for(size_t size, size_t blocks, size_t alignment);

/* Carves blocks for a pool's later runs, as a span on `list`. The caller's lock covers the list. */
bool space_carve_cold(size_t blocks, struct pool *pool, struct list *list);

/* Turns adjacent runs of a pool, whose memory has been purged, into a span on `list`. That gives
 * back their descriptors and page tables. It also takes a span that is on no list. */
void space_mark_cold(struct descriptor *head, size_t blocks, struct pool *pool, struct list *list);

/* Takes a run from the spans on `list`, as space_carve gives it; NULL if there is none. */
struct descriptor *space_take_cold(struct list *list, size_t blocks);

/* Like space_mark_cold, but the runs are never used again, unless the collector finds no pointer to
 * them. A small block need not be purged. */
void space_mark_dead(struct descriptor *head, size_t blocks);

/* The same for the runs of a pool that has ended, which need have no descriptors. */
void space_mark_ended(struct descriptor *head, size_t blocks, size_t run_blocks, uint32_t site);

/* For a run that something else is mapped over. The space is locked. */
void space_mark_gap(struct descriptor *head);

/* The same for one that the kernel has unmapped. This takes the lock. */
void space_mark_lost(struct descriptor *head);

/* The space is locked. */
bool space_has_gap_at(const void *address);

/* Whether a mapping that starts at `address` is the heap's or the meta-heap's. The space is locked.
 */
bool space_owns_mapping(uintptr_t address);

/* Addresses beside the meta-heap that nothing else is likely to want. */
char *space_spare_addresses(size_t *size);

/* Calls `visit` on every head in address order, with the space locked, until it returns false. */
void space_walk(bool (*visit)(struct descriptor *head, void *context), void *context);

ALWAYS_INLINE bool space_contains(const void *address)
{
    intptr_t offset = (intptr_t)((uintptr_t)address - (uintptr_t)space.base);
    return LIKELY(offset < (intptr_t)PLAIN(space.carved)) && LIKELY(offset >= PLAIN(space.lowest));
}

static inline size_t space_small_bytes(void)
{
    return (size_t)-LOAD(space.lowest);
}

/* The descriptor of the block at an address that the space contains. */
ALWAYS_INLINE struct descriptor *descriptor_at(const void *address)
{
    /* On either side of the base the right quotient is the lower one, which spares a branch. */
    intptr_t offset = (intptr_t)((uintptr_t)address - (uintptr_t)space.base);
    intptr_t scaled = offset >> (BLOCK_SHIFT - SMALL_BLOCK_SHIFT);
    return space.descriptors + ((scaled < offset ? scaled : offset) >> SMALL_BLOCK_SHIFT);
}

/* Whether an address lies in the descriptors of what is carved. */
static inline bool space_has_descriptor_at(uintptr_t address)
{
    return address >= (uintptr_t)descriptor_at(space.base + LOAD(space.lowest)) &&
           address < (uintptr_t)descriptor_at(space.base + LOAD(space.carved));
}

static inline char *descriptor_start(const struct descriptor *descriptor)
{
    ptrdiff_t index = descriptor - space.descriptors;
    return space.base + index * (ptrdiff_t)(index < 0 ? SMALL_BLOCK_SIZE : BLOCK_SIZE);
}

/* A small block's bitmaps are one word each, and lie at the end of its `free_slots`. */
static inline _Atomic uint64_t *descriptor_remote_slots(const struct descriptor *descriptor)
{
    ptrdiff_t index = descriptor - space.descriptors;
    return index < 0 ? &space.descriptors[index].free_slots[BITMAP_WORDS - 1]
                     : space.remote_slots[index].bits;
}

static inline _Atomic uint64_t *descriptor_withheld_slots(const struct descriptor *descriptor)
{
    ptrdiff_t index = descriptor - space.descriptors;
    return index < 0 ? &space.descriptors[index].free_slots[BITMAP_WORDS - 2]
                     : space.withheld_slots[index].bits;
}

/* For a run that is about to lose its descriptor. */
void descriptor_release_policy_data(struct descriptor *head);
