/* The site cache for requests that come with a context word from -fcling=context.
 *
 * Its entries count on the same terms as those in cache.h. But such a program has a path for nearly
 * every way to reach malloc, and goes through them all in turn. So this table is indexed by the
 * word itself, which spares the search for its root, and no entry pushes another out. The word all
 * but fixes the depth of the stack, so every entry is for any depth. */
#pragma once

#include "thread/cache.h"

ALWAYS_INLINE uint64_t context_cache_tag(size_t size_class, const struct frame *frame)
{
    return cache_tag_for_any_depth(cache_tag(SITE_STACK, size_class, frame), SITE_STACK, frame);
}

/* The entry with this key, or else the unused one where it would go. */
ALWAYS_INLINE struct cache_entry *context_cache_place(const struct context_cache *cache,
                                                      uint64_t context, uint64_t tag)
{
    for (size_t index = (context + tag) * GOLDEN_RATIO >> 40;; index++) {
        struct cache_entry *entry = &cache->entries[index & cache->mask];
        if (LIKELY(entry->context == context && entry->tag == tag) || entry->tag == 0)
            return entry;
    }
}

/* A table with fewer entries stays in the processor's cache. */
#define CONTEXTS_CACHED 512

/* Among thousands of paths, the entry, its path and its bucket would each miss that cache. But
 * paths tend to come in the same order again. So an array behind the entries names the one that
 * followed each, and what the coming requests will need is prefetched. */
ALWAYS_INLINE void context_cache_look_ahead(struct context_cache *cache,
                                            const struct cache_entry *entry)
{
    if (cache->count < CONTEXTS_CACHED)
        return;
    uint32_t *successors = (uint32_t *)(cache->entries + cache->mask + 1);
    uint32_t index = (uint32_t)(entry - cache->entries);
    successors[cache->latest] = index;
    cache->latest = index;

    uint32_t second = successors[successors[index]];
    __builtin_prefetch(&cache->entries[successors[second]]);
    __builtin_prefetch(cache->entries[second].path);
    __builtin_prefetch(cache->entries[second].bucket);
    __builtin_prefetch((const void *)((uintptr_t)cache->entries[second].bucket + CACHE_LINE));
}

/* The entry whose path is on the stack above `frame`, or NULL. */
ALWAYS_INLINE struct cache_entry *context_cache_find(const struct heap *heap, uint64_t context,
                                                     size_t size_class, const struct frame *frame)
{
    for (uint64_t tag = context_cache_tag(size_class, frame);;) {
        struct cache_entry *entry = context_cache_place(&heap->contexts, context, tag);
        uintptr_t found;
        if (UNLIKELY(entry->tag == 0))
            return NULL;
        if (LIKELY(path_matches(entry->path, frame, &found)))
            return entry;
        tag = cache_next_tag(tag, found);
    }
}

/* Returns false if there is no memory. */
bool context_cache_create(struct heap *heap);

/* Adds a path that matches the stack, and that context_cache_find does not find. Earlier entries
 * may move or go. */
struct cache_entry *context_cache_add(struct heap *heap, uint64_t context, size_t size_class,
                                      const struct path_word *path, const struct frame *frame);
