#include "thread/context_cache.h"

#include "space/meta.h"

#include <string.h>

#define FIRST_ENTRIES 32

static bool context_cache_resize(struct context_cache *cache, size_t capacity)
{
    struct context_cache old = *cache;
    struct cache_entry *entries = meta_allocate(capacity * (sizeof *entries + sizeof(uint32_t)));
    if (!entries)
        return false;
    *cache = (struct context_cache){entries, (uint32_t)capacity - 1, .count = old.count};
    for (size_t i = 0; old.entries && i <= old.mask; i++)
        if (old.entries[i].tag)
            *context_cache_place(cache, old.entries[i].context, old.entries[i].tag) =
                old.entries[i];
    meta_free(old.entries);
    return true;
}

bool context_cache_create(struct heap *heap)
{
    return heap->contexts.entries || context_cache_resize(&heap->contexts, FIRST_ENTRIES);
}

/* An entry that is of any use stands for a bin. A table with far more starts afresh. */
static void context_cache_make_room(struct heap *heap)
{
    struct context_cache *cache = &heap->contexts;
    size_t capacity = (size_t)cache->mask + 1;
    if (cache->count < capacity / 2 ||
        (cache->count <= 2 * heap->bin_capacity && context_cache_resize(cache, 2 * capacity)))
        return;
    memset(cache->entries, 0, capacity * sizeof *cache->entries);
    cache->count = 0;
}

struct cache_entry *context_cache_add(struct heap *heap, uint64_t context, size_t size_class,
                                      const struct path_word *path, const struct frame *frame)
{
    context_cache_make_room(heap);
    uint64_t tag = context_cache_tag(size_class, frame);
    struct cache_entry *entry = context_cache_place(&heap->contexts, context, tag);
    for (uintptr_t found; entry->tag && LOAD(entry->path->expected) != PATH_REVOKED &&
                          !path_matches(entry->path, frame, &found);
         entry = context_cache_place(&heap->contexts, context, tag))
        tag = cache_next_tag(tag, found);
    heap->contexts.count += entry->tag == 0;
    *entry = (struct cache_entry){tag, path, &cache_no_bucket, .context = context};
    return entry;
}
