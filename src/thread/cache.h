/* The site cache: a thread's guess at the bucket for a request.
 *
 * It is indexed by what is at hand without a look-up: malloc's return address, the stack pointer,
 * the root and the size class. An entry counts only if its path then matches the stack, and its
 * bucket only while that is current for this heap. So no entry ever has to be removed. Paths that
 * share an index are told apart by mixing in the first word in which they differ. */
#pragma once

#include "site/site.h"
#include "thread/heap.h"

struct cache_entry {
    _Alignas(32) uint64_t tag;
    const struct path_word *path;
    struct descriptor *bucket; /* of the path's site and the tag's class; or a stand-in */
    uint32_t root;
};

/* The path vouches for the return address. So of two requests with one tag and one path, the low
 * bits prove that they are of one class, if that is a small one. */
#define TAG_CLASS_BITS 6
#define TAG_HAS_ROOT ((uint64_t)1 << 63) /* another than SITE_STACK */

ALWAYS_INLINE uint64_t cache_tag(uint32_t root, size_t size_class, const struct frame *frame)
{
    uint64_t tag = frame->return_address + (uintptr_t)frame * 8 + size_class;
    return root == SITE_STACK ? tag : tag + ((uint64_t)root << TAG_CLASS_BITS) + TAG_HAS_ROOT;
}

ALWAYS_INLINE uint64_t cache_next_tag(uint64_t tag, uintptr_t found)
{
    return tag + (((uint64_t)(uint32_t)found + 1) << TAG_CLASS_BITS);
}

ALWAYS_INLINE struct cache_entry *cache_entry_for(const struct heap *heap, uint64_t tag)
{
    return (struct cache_entry *)(heap->cache +
                                  ((uint32_t)tag * 0x9e3779b1 >> 13 & heap->cache_mask));
}

ALWAYS_INLINE bool cache_entry_has(const struct cache_entry *entry, uint64_t tag, uint32_t root)
{
    return LIKELY(entry->tag == tag) && (root == SITE_STACK || entry->root == root);
}

/* The entry whose path is on the stack above `frame`, or NULL. */
ALWAYS_INLINE struct cache_entry *cache_find(const struct heap *heap, uint32_t root,
                                             size_t size_class, const struct frame *frame)
{
    uintptr_t found;
    for (uint64_t tag = cache_tag(root, size_class, frame);; tag = cache_next_tag(tag, found)) {
        struct cache_entry *entry = cache_entry_for(heap, tag);
        if (UNLIKELY(!cache_entry_has(entry, tag, root)))
            return NULL;
        if (LIKELY(path_matches(entry->path, frame, &found)))
            return entry;
    }
}

/* Returns false if there is no memory. A heap keeps its cache for its next thread. */
bool cache_create(struct heap *heap);

/* Adds a path that matches the stack, after cache_find found none. Earlier entries may move. */
struct cache_entry *cache_add(struct heap *heap, uint32_t root, size_t size_class,
                              const struct path_word *path, const struct frame *frame);
