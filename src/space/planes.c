#include "space/planes.h"

#include "base/needs.h"
#include "os/process.h"
#include "space/span.h"

/* Each step maps a quarter more, within these bounds. Under mlockall a step is resident. */
#define STEP_MIN (2 * MIB)
#define STEP_MAX (32 * MIB)

/* Small blocks are mapped this many at a time, which is whole pages in every plane. Their number
 * is bounded, since dead ones keep their page tables. */
#define SMALL_STEP 512
#define SMALL_BLOCKS_MAX (512 * SMALL_STEP)

#define PLACEMENTS 32

/* Of the heap's capacity. */
#define SPARE_SHARE 1024

/* An array with an element for each block: the heap itself, and the parts of the meta-heap. */
struct plane {
    char *base;
    size_t element_size, small_element_size;
    size_t mapped; /* bytes */
};

enum {
    PLANE_HEAP,
    PLANE_DESCRIPTORS,
    PLANE_REMOTE_SLOTS,
    PLANE_WITHHELD_SLOTS,
    PLANE_STALE_TARGETS,
    PLANE_LIVE_TARGETS,
    PLANES
};

static struct list gaps;
static struct plane planes[PLANES] = {
    [PLANE_HEAP] = {.element_size = BLOCK_SIZE, SMALL_BLOCK_SIZE},
    [PLANE_DESCRIPTORS] = {.element_size = sizeof(struct descriptor), sizeof(struct descriptor)},
    [PLANE_REMOTE_SLOTS] = {.element_size = sizeof(struct slot_bitmap)},
    [PLANE_WITHHELD_SLOTS] = {.element_size = sizeof(struct slot_bitmap)},
    /* A small block needs less, but a step of them has to be whole pages. */
    [PLANE_STALE_TARGETS] = {.element_size = sizeof(struct slot_bitmap),
                             sizeof(struct slot_bitmap)},
    [PLANE_LIVE_TARGETS] = {.element_size = sizeof(struct slot_bitmap), sizeof(struct slot_bitmap)},
};

/* All planes are mapped below this block. It stays ahead of the carved blocks, so that the head
 * of a gap always has a place. */
static size_t mapped_blocks;

static size_t mapped_small_blocks;

static int planes_in_use(void)
{
    return needs.collector ? PLANES : PLANE_WITHHELD_SLOTS;
}

/* Chooses where the planes lie. */
static void planes_place(void)
{
    /* Programs load at the bottom or from two thirds up, and other mappings start at the top. */
    uintptr_t end = process_address_end();
    uintptr_t next = end / 32 + process_random() % (end / 32);
    space.capacity = end / 2;

    for (struct plane *plane = planes + PLANES; plane-- > planes;) {
        next += SMALL_BLOCKS_MAX * plane->small_element_size;
        plane->base = (char *)align_up(next, max_size(BLOCK_SIZE, vm_page_size));
        next = (uintptr_t)plane->base + space.capacity / BLOCK_SIZE * plane->element_size;
    }
    space.base = planes[PLANE_HEAP].base;
    space.descriptors = (struct descriptor *)planes[PLANE_DESCRIPTORS].base;
    space.remote_slots = (struct slot_bitmap *)planes[PLANE_REMOTE_SLOTS].base;
    space.withheld_slots = (struct slot_bitmap *)planes[PLANE_WITHHELD_SLOTS].base;
    space.targets[false] = (uint64_t *)planes[PLANE_STALE_TARGETS].base;
    space.targets[true] = (uint64_t *)planes[PLANE_LIVE_TARGETS].base;
}

char *space_spare_addresses(size_t *size)
{
    const struct plane *lowest = &planes[PLANES - 1];
    *size = space.capacity / SPARE_SHARE;
    return lowest->base - SMALL_BLOCKS_MAX * lowest->small_element_size - 2 * *size;
}

void space_start(void)
{
    planes_place();
}

size_t space_mapped(void)
{
    lock_acquire(&space_lock);
    size_t bytes = mapped_blocks * BLOCK_SIZE;
    lock_release(&space_lock);
    return bytes;
}

bool space_has_in_store(const void *address)
{
    lock_acquire(&space_lock);
    size_t below = mapped_small_blocks * SMALL_BLOCK_SIZE;
    bool is_mapped =
        (uintptr_t)address - (uintptr_t)space.base + below < below + mapped_blocks * BLOCK_SIZE;
    lock_release(&space_lock);
    return is_mapped && !space_contains(address);
}

static bool block_is_in_gap(size_t block)
{
    for (const struct link *link = gaps.first; link; link = list_next(&gaps, link)) {
        const struct descriptor *gap = CONTAINER_OF(link, struct descriptor, link);
        if (block - (size_t)(gap - space.descriptors) < gap->blocks)
            return true;
    }
    return false;
}

bool space_has_gap_at(const void *address)
{
    return block_is_in_gap((size_t)(descriptor_at(address) - space.descriptors));
}

bool space_owns_mapping(uintptr_t address)
{
    for (int i = 0; i < planes_in_use(); i++) {
        size_t offset = address - (uintptr_t)planes[i].base;
        size_t below = mapped_small_blocks * planes[i].small_element_size;
        if (offset + below >= below + planes[i].mapped)
            continue;
        /* The heap's mapping goes on in a gap's last block. */
        size_t block = offset / planes[i].element_size;
        return !block_is_in_gap(block) || !block_is_in_gap(block + 1);
    }
    return false;
}

void space_mark_gap(struct descriptor *head)
{
    STORE(space.has_holes, true);
    list_append(&gaps, &head->link);
    PUBLISH(head->kind, KIND_GAP);
}

void space_mark_lost(struct descriptor *head)
{
    lock_acquire(&space_lock);
    space_mark_gap(head);
    lock_release(&space_lock);
}

/* Maps these bytes of every plane, or else of none. */
static enum vm_result planes_map_bytes(const ptrdiff_t from[PLANES], const ptrdiff_t to[PLANES])
{
    for (int i = 0; i < planes_in_use(); i++) {
        enum vm_result result = from[i] < to[i]
                                    ? vm_map_at(planes[i].base + from[i], (size_t)(to[i] - from[i]))
                                    : VM_DONE;
        if (result == VM_DONE)
            continue;
        while (i-- > 0) /* none of it has been handed out */
            if (from[i] < to[i])
                vm_unmap(planes[i].base + from[i], (size_t)(to[i] - from[i]));
        return result;
    }
    return VM_DONE;
}

/* Makes every plane cover the blocks from `first` to `end`, and at first a step of small blocks. */
static enum vm_result planes_map(size_t first, size_t end)
{
    ptrdiff_t from[PLANES] = {0};
    ptrdiff_t to[PLANES] = {0};
    for (int i = 0; i < planes_in_use(); i++) {
        size_t start =
            max_size(align_down(first * planes[i].element_size, vm_page_size), planes[i].mapped);
        to[i] = (ptrdiff_t)max_size(start, align_up(end * planes[i].element_size, vm_page_size));
        from[i] = (ptrdiff_t)(first ? start : -(SMALL_STEP * planes[i].small_element_size));
    }
    enum vm_result result = planes_map_bytes(from, to);
    if (result != VM_DONE)
        return result;

    /* free() reads the descriptor of any address among the carved ones, also in a gap. */
    struct plane *descriptors = &planes[PLANE_DESCRIPTORS];
    ptrdiff_t skipped = from[PLANE_DESCRIPTORS] - (ptrdiff_t)descriptors->mapped;
    if (skipped > 0)
        vm_map_at(descriptors->base + descriptors->mapped, (size_t)skipped);

    for (int i = 0; i < planes_in_use(); i++)
        planes[i].mapped = (size_t)to[i];
    mapped_blocks = end;
    mapped_small_blocks = max_size(mapped_small_blocks, SMALL_STEP);
    return VM_DONE;
}

struct descriptor *planes_take_blocks(size_t blocks)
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
        space_mark_gap(planes_take_blocks(first + 1 - carved_blocks()));
        return true;
    }
}

bool planes_make_room(size_t blocks)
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

bool planes_make_small_room(void)
{
    static bool is_blocked;
    if (!planes_make_room(0))
        return false;
    if (space_small_bytes() / SMALL_BLOCK_SIZE < mapped_small_blocks)
        return true;
    if (is_blocked || mapped_small_blocks == SMALL_BLOCKS_MAX)
        return false;
    ptrdiff_t from[PLANES] = {0};
    ptrdiff_t to[PLANES] = {0};
    for (int i = 0; i < planes_in_use(); i++) {
        to[i] = -(ptrdiff_t)(mapped_small_blocks * planes[i].small_element_size);
        from[i] = to[i] - (ptrdiff_t)(SMALL_STEP * planes[i].small_element_size);
    }
    enum vm_result result = planes_map_bytes(from, to);
    is_blocked = result == VM_OCCUPIED;
    mapped_small_blocks += result == VM_DONE ? SMALL_STEP : 0;
    return result == VM_DONE;
}
