#include "thread/verify.h"

#include "thread/bin.h"

static const char *verify_place(const struct descriptor *bucket, const struct heap *heap)
{
    const struct bin *bin = bin_of_pool(heap, bucket->pool);
    int32_t watch = LOAD(bucket->watch);
    if (watch == WATCH_NEVER || LOAD(bucket->current_for))
        VERIFY(bin && LOAD(bin->bucket) == bucket, "a current bucket is its bin's");
    else if (watch == 0)
        VERIFY(bin && list_holds(&bin->non_full, &bucket->link), "a bin lists its buckets");
    else
        VERIFY(list_holds(&heap->crowded, &bucket->link), "a heap lists its crowded buckets");
    return NULL;
}

static bool visit(struct descriptor *head, void *context)
{
    struct flaw *flaw = context;
    uint32_t owner = state_owner(LOAD(head->state));
    if (descriptor_kind(head) != KIND_BUCKET)
        return true;
    if (owner < OWNER_HEAPS) {
        const char *invariant = "a bucket without a heap is current for none";
        *flaw = (struct flaw){LOAD(head->current_for) ? invariant : NULL, head};
        return !flaw->invariant;
    }
    *flaw = (struct flaw){verify_place(head, heap_of_owner(owner)), head};
    return !flaw->invariant;
}

static const char *verify_list(const struct heap *heap, const struct list *list, bool crowded)
{
    for (const struct link *link = list->first; link; link = list_next(list, link)) {
        const struct descriptor *bucket = CONTAINER_OF(link, struct descriptor, link);
        VERIFY(link->next->previous == link && state_owner(LOAD(bucket->state)) == heap->owner,
               "a heap lists only buckets that it owns");
        VERIFY(crowded ? LOAD(bucket->watch) > 0 : LOAD(bucket->watch) == 0,
               "a bucket's watch tells its list");
    }
    return NULL;
}

static const char *verify_bin(const struct heap *heap, const struct bin *bin)
{
    VERIFY(bin_place(heap, bin->key) == bin, "a bin is found by its key");
    VERIFY(!bin->pool || bin_of_pool(heap, bin->pool) == bin, "a bin's pool has the bin's key");
    const struct descriptor *bucket = LOAD(bin->bucket);
    if (bucket && descriptor_kind(bucket) == KIND_RANGE) {
        VERIFY(bucket->pool == bin->pool && LOAD(bucket->used) == 0 &&
                   LOAD(bucket->current_for) == heap->owner + PARKED,
               "a bin's range is of its pool, empty and parked");
    } else if (bucket) {
        uint32_t current_for = LOAD(bucket->current_for);
        VERIFY(bin->pool && LOAD(bucket->site) == bin->pool->site &&
                   bucket->slot_size == bin->pool->slot_size,
               "a bin's bucket is of the bin's site and size");
        VERIFY(bucket->start == descriptor_start(bucket) && bucket->bump_limit <= bucket->slots,
               "a cursor stays inside its bucket");
        VERIFY(current_for == heap->owner ||
                   (current_for == heap->owner + PARKED && LOAD(bucket->used) == 0),
               "a bin's bucket is current, or empty and parked");
        VERIFY(descriptor_kind(bucket) == KIND_ONCE_BUCKET ||
                   (LOAD(bucket->watch) <= 0 && state_owner(LOAD(bucket->state)) == heap->owner),
               "a heap owns its current buckets");
    }
    return verify_list(heap, &bin->non_full, false);
}

static const char *verify_heap(const struct heap *heap)
{
    const char *invariant = verify_list(heap, &heap->crowded, true);
    size_t count = 0;
    for (size_t i = 0; !invariant && i < heap->bin_capacity; i++) {
        const struct bin *bin = &heap->bins[i];
        count += bin->key != 0;
        invariant = bin->key ? verify_bin(heap, bin) : NULL;
    }
    VERIFY(invariant || count == heap->bin_count, "a heap counts its bins");
    return invariant;
}

struct flaw heaps_verify(void)
{
    struct flaw flaw = pools_verify();
    if (!flaw.invariant)
        space_walk(visit, &flaw);
    for (uint32_t number = 0; !flaw.invariant && number < heaps_count(); number++)
        flaw = (struct flaw){verify_heap(heap_numbered(number)), NULL};
    return flaw;
}
