#include "thread/cache.h"

#include "pool/hot_queue.h"
#include "space/meta.h"

#define FIRST_ENTRIES 32
#define ENTRIES_MAX 16384

/* Caches grow beyond this only within a budget for all threads: a base, and a share of the heap. */
#define ENTRIES_ASSURED 512
#define BUDGET_BASE (256 * KIB)
#define BUDGET_SHARE 64

_Static_assert(SMALL_CLASSES <= 1U << (TAG_CLASS_BITS - 1),
               "a small class fits below the stack pointer");

struct descriptor cache_no_bucket;

static _Atomic size_t budgeted_bytes;

static size_t cache_capacity(const struct heap *heap)
{
    return heap->cache ? heap->cache_mask / sizeof(struct cache_entry) + 1 : 0;
}

static bool cache_resize(struct heap *heap, size_t capacity)
{
    char *entries = meta_allocate(capacity * sizeof(struct cache_entry));
    if (!entries)
        return false;
    struct cache_entry *old = (struct cache_entry *)heap->cache;
    size_t old_capacity = cache_capacity(heap);
    heap->cache = entries;
    heap->cache_mask = (capacity - 1) * sizeof(struct cache_entry);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].tag)
            *cache_entry_for(heap, old[i].tag) = old[i];
    meta_free(old);
    return true;
}

bool cache_create(struct heap *heap)
{
    return heap->cache || cache_resize(heap, FIRST_ENTRIES);
}

void cache_forget_buckets(struct heap *heap)
{
    for (size_t i = 0; i < cache_capacity(heap); i++)
        ((struct cache_entry *)heap->cache)[i].bucket = &cache_no_bucket;
    for (size_t i = 0; heap->contexts.entries && i <= heap->contexts.mask; i++)
        heap->contexts.entries[i].bucket = &cache_no_bucket;
}

/* A cache doubles once as many entries have been pushed out as it holds. */
static void cache_grow_if_due(struct heap *heap)
{
    size_t capacity = cache_capacity(heap);
    if (heap->cache_misses < capacity || capacity == ENTRIES_MAX)
        return;
    heap->cache_misses = 0;
    size_t cost = capacity < ENTRIES_ASSURED ? 0 : capacity * sizeof(struct cache_entry);
    size_t budget = BUDGET_BASE + hot_queue_used_bytes() / BUDGET_SHARE;
    if ((!cost || LOAD(budgeted_bytes) + cost <= budget) && cache_resize(heap, capacity * 2))
        TALLY(budgeted_bytes, cost);
}

struct cache_entry *cache_add(struct heap *heap, uint64_t tag, uint32_t root,
                              const struct path_word *path, const struct frame *frame)
{
    cache_grow_if_due(heap);
    struct cache_entry *entry = cache_entry_for(heap, tag);
    for (uintptr_t found;
         cache_entry_has(entry, tag, root) && LOAD(entry->path->expected) != PATH_REVOKED &&
         !path_matches(entry->path, frame, &found);
         entry = cache_entry_for(heap, tag))
        tag = cache_next_tag(tag, found);
    heap->cache_misses += entry->tag != 0;
    *entry = (struct cache_entry){tag, path, &cache_no_bucket, .root = root};
    return entry;
}
