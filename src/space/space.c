#include "space/space.h"

#include "os/process.h"
#include "space/dead.h"

/* Each step maps a quarter more, within these bounds. Under mlockall a step is resident. */
#define STEP_MIN (2 * MIB)
#define STEP_MAX (32 * MIB)

#define PLACEMENTS 32

/* An array with an element for each block: the heap itself, and the parts of the meta-heap. */
struct plane {
    char *base;
    size_t element_size;
    size_t mapped; /* bytes */
};

enum { PLANE_HEAP, PLANE_DESCRIPTORS, PLANE_REMOTE_SLOTS, PLANES };

struct space space;

static struct lock lock;
static struct plane planes[PLANES];

/* All planes are mapped below this block. It stays ahead of the carved blocks, so that the head
 * of a gap always has a place. */
static size_t mapped_blocks;

/* Chooses where the planes lie. */
static void planes_place(void)
{
    /* Programs load at the bottom or from two thirds up, and other mappings start at the top. */
    uintptr_t end = process_address_end();
    uintptr_t next = end / 32 + process_random() % (end / 32);
    space.capacity = end / 2;

    planes[PLANE_HEAP].element_size = BLOCK_SIZE;
    planes[PLANE_DESCRIPTORS].element_size = sizeof(struct descriptor);
    planes[PLANE_REMOTE_SLOTS].element_size = sizeof(struct remote_slots);
    for (struct plane *plane = planes + PLANES; plane-- > planes;) {
        plane->base = (char *)align_up(next, max_size(BLOCK_SIZE, vm_page_size));
        next = (uintptr_t)plane->base + space.capacity / BLOCK_SIZE * plane->element_size;
    }
    space.base = planes[PLANE_HEAP].base;
    space.descriptors = (struct descriptor *)planes[PLANE_DESCRIPTORS].base;
    space.remote_slots = (struct remote_slots *)planes[PLANE_REMOTE_SLOTS].base;
}

void space_start(void)
{
    planes_place();
}

void space_locks(lock_action *action)
{
    action(&lock);
}

size_t space_mapped(void)
{
    lock_acquire(&lock);
    size_t bytes = mapped_blocks * BLOCK_SIZE;
    lock_release(&lock);
    return bytes;
}

static size_t carved_blocks(void)
{
    return LOAD(space.carved) / BLOCK_SIZE;
}

/* Makes every plane cover the blocks from `first` to `end`, or else none. */
static enum vm_result planes_map(size_t first, size_t end)
{
    size_t from[PLANES];
    size_t to[PLANES];
    for (int i = 0; i < PLANES; i++) {
        from[i] = align_down(first * planes[i].element_size, vm_page_size);
        from[i] = max_size(from[i], planes[i].mapped);
        to[i] = max_size(from[i], align_up(end * planes[i].element_size, vm_page_size));
        enum vm_result result =
            from[i] < to[i] ? vm_map_at(planes[i].base + from[i], to[i] - from[i]) : VM_DONE;
        if (result == VM_DONE)
            continue;
        while (i-- > 0) /* none of it has been handed out */
            if (from[i] < to[i])
                vm_unmap(planes[i].base + from[i], to[i] - from[i]);
        return result;
    }

    /* free() reads the descriptor of any address among the carved ones, also in a gap. */
    struct plane *descriptors = &planes[PLANE_DESCRIPTORS];
    if (descriptors->mapped < from[PLANE_DESCRIPTORS])
        vm_map_at(descriptors->base + descriptors->mapped,
                  from[PLANE_DESCRIPTORS] - descriptors->mapped);

    for (int i = 0; i < PLANES; i++)
        planes[i].mapped = to[i];
    mapped_blocks = end;
    return VM_DONE;
}

static struct descriptor *take_blocks(size_t blocks)
{
    struct descriptor *head = &space.descriptors[carved_blocks()];
    head->blocks = blocks;
    PUBLISH(space.carved, LOAD(space.carved) + blocks * BLOCK_SIZE);
    return head;
}

/* Maps `blocks` blocks beyond whatever is in the way. */
static bool step_over(size_t blocks)
{
    for (size_t distance = STEP_MIN / BLOCK_SIZE;; distance *= 2) {
        size_t first = mapped_blocks + distance;
        if (first + blocks + 1 > space.capacity / BLOCK_SIZE)
            return false;
        enum vm_result result = planes_map(first, first + blocks + 1);
        if (result == VM_REFUSED)
            return false;
        if (result == VM_OCCUPIED)
            continue;
        /* The gap takes in one mapped block, whose descriptor its neighbour will read. */
        PUBLISH(take_blocks(first + 1 - carved_blocks())->kind, KIND_GAP);
        return true;
    }
}

/* Makes sure that more than `blocks` mapped blocks follow the carved ones. */
static bool make_room(size_t blocks)
{
    size_t needed = carved_blocks() + blocks + 1;
    if (needed <= mapped_blocks)
        return true;
    size_t step = min_size(max_size(LOAD(space.carved) / 4, STEP_MIN), STEP_MAX) / BLOCK_SIZE;
    size_t limit = space.capacity / BLOCK_SIZE;
    if (needed > limit)
        return false;
    enum vm_result result = planes_map(mapped_blocks, min_size(needed + step, limit));
    if (result != VM_DONE)
        result = planes_map(mapped_blocks, needed);
    for (int tries = 0; result == VM_OCCUPIED && mapped_blocks == 0; tries++) {
        if (tries == PLACEMENTS)
            return false;
        planes_place(); /* nothing is carved yet, so the heap can still start elsewhere */
        result = planes_map(0, needed);
    }
    return result == VM_DONE || (result == VM_OCCUPIED && step_over(blocks + 1));
}

struct descriptor *space_carve(size_t blocks, size_t alignment)
{
    alignment = max_size(alignment, BLOCK_SIZE);
    struct descriptor *head = NULL;
    lock_acquire(&lock);
    if (make_room(blocks + alignment / BLOCK_SIZE - 1)) {
        size_t padding = -(uintptr_t)(space.base + LOAD(space.carved)) % alignment / BLOCK_SIZE;
        if (padding)
            dead_add(take_blocks(padding), padding);
        head = take_blocks(blocks);
    }
    lock_release(&lock);

    if (head && (blocks <= BUCKET_BLOCKS_MAX || space.link_long_runs))
        for (uint32_t back = 1; back < blocks; back++)
            STORE(head[back].back, back);
    return head;
}

void space_mark_dead(struct descriptor *head, size_t blocks)
{
    lock_acquire(&lock);
    dead_add(head, blocks);
    lock_release(&lock);
}

void space_walk(bool (*visit)(struct descriptor *head, void *context), void *context)
{
    lock_acquire(&lock);
    size_t block = 0;
    while (block < carved_blocks() && visit(&space.descriptors[block], context))
        block += space.descriptors[block].blocks;
    lock_release(&lock);
}
