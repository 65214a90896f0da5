#include "space/recycle.h"

#include "space/space.h"
#include "space/span.h"

/* Each hole in the heap adds a mapping. */
#define UNMAPPED_MIN (4 * MIB / BLOCK_SIZE)

/* The spans that are tried on a list where some may be too short. */
#define TRIES 16

struct recycling recycling;

static struct descriptor *span_on(const struct link *link)
{
    return CONTAINER_OF(link, struct descriptor, link);
}

static struct descriptor *aligned_in(struct descriptor *span, size_t alignment)
{
    return span + -(uintptr_t)descriptor_start(span) % alignment / BLOCK_SIZE;
}

static struct descriptor *find(enum kind kind, size_t blocks, size_t alignment)
{
    for (size_t length = blocks; length / 2 <= LOAD(space.carved) / BLOCK_SIZE; length *= 2) {
        const struct list *list = span_list(kind, length);
        const struct link *link = list->first;
        for (size_t tries = 0; link && tries < TRIES; tries++, link = list_next(list, link))
            if (aligned_in(span_on(link), alignment) + blocks <=
                span_on(link) + span_on(link)->blocks)
                return span_on(link);
    }
    return NULL;
}

static bool may_find(size_t blocks)
{
    return LOAD(recycling.uses_vacant) && blocks <= LOAD(space.carved) / BLOCK_SIZE;
}

/* Maps the start of an unmapped span again, which makes that vacant. */
static void map_again(size_t blocks, size_t alignment)
{
    struct descriptor *span = find(KIND_UNMAPPED, blocks, alignment);
    if (!span)
        return;
    size_t needed = (size_t)(aligned_in(span, alignment) - span) + blocks;
    /* Whole pages, since the span starts and ends on one. */
    size_t length = min_size(align_up(needed, UNMAPPED_MIN), span->blocks);
    enum vm_result result = vm_map_at(descriptor_start(span), length * BLOCK_SIZE);
    if (result == VM_REFUSED)
        return;
    span_cut(span, span, length, NULL);
    if (result == VM_OCCUPIED)
        space_mark_gap(span);
    else
        span_add(span, length, (struct span_class){.kind = KIND_VACANT});
}

struct descriptor *recycle_take(size_t blocks, size_t alignment)
{
    if (LIKELY(!may_find(blocks)))
        return NULL;
    if (!find(KIND_VACANT, blocks, alignment))
        map_again(blocks, alignment);
    struct descriptor *span = find(KIND_VACANT, blocks, alignment);
    if (!span)
        return NULL;
    struct descriptor *head = aligned_in(span, alignment);
    span_cut(span, head, blocks, NULL);
    return head;
}

bool recycle_has_any(void)
{
    return may_find(BUCKET_BLOCKS_MAX) && find(KIND_VACANT, BUCKET_BLOCKS_MAX, BLOCK_SIZE);
}

bool space_has_vacant(size_t blocks, size_t alignment)
{
    if (LIKELY(!may_find(blocks)))
        return false;
    lock_acquire(&space_lock);
    bool has = find(KIND_VACANT, blocks, max_size(alignment, BLOCK_SIZE));
    lock_release(&space_lock);
    return has;
}

void space_reclaim(struct descriptor *span, struct descriptor *head, size_t blocks,
                   struct list *cold)
{
    span_cut(span, head, blocks, cold);
    vm_zero((char *)head, blocks * sizeof *head);
    vm_zero((char *)descriptor_withheld_slots(head), blocks * sizeof(struct slot_bitmap));
    head->blocks = blocks;
}

void space_mark_vacant(struct descriptor *head)
{
    /* A stale pointer may have written to it, or the program left it protected. */
    vm_reset(descriptor_start(head), descriptor_size(head));
    TALLY(space.recyclings, 1);
    span_add(head, head->blocks, (struct span_class){.kind = KIND_VACANT});
}

static void unmap(struct descriptor *span)
{
    size_t page = max_size(vm_page_size, BLOCK_SIZE);
    struct descriptor *head = aligned_in(span, page);
    size_t blocks = align_down((size_t)(span + span->blocks - head), page / BLOCK_SIZE);
    span_cut(span, head, blocks, NULL);
    vm_unmap(descriptor_start(head), blocks * BLOCK_SIZE);
    span_add(head, blocks, (struct span_class){.kind = KIND_UNMAPPED});
}

void space_unmap_vacant(void)
{
    for (size_t length = UNMAPPED_MIN; length <= LOAD(space.carved) / BLOCK_SIZE; length *= 2)
        for (struct descriptor *span; (span = descriptor_first(span_list(KIND_VACANT, length)));)
            unmap(span);
}
