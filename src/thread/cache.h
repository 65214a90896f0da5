/* The site cache: a thread's guess at the bucket for a request.
 *
 * It is indexed by what is at hand without a look-up: malloc's return address, the stack pointer,
 * the root and the size class. An entry counts only if its path then matches the stack, and its
 * bucket only while that is current for this heap. So no entry ever has to be removed. Paths that
 * share an index are told apart by mixing in the first word in which they differ.
 *
 * The stack pointer is what makes the first guess right, but a recursive program has very many. So
 * a path is entered without it, for any depth, and with it only where it is seen often. */
#pragma once

#include "site/site.h"
#include "thread/heap.h"

struct cache_entry {
    _Alignas(32) uint64_t tag;
    const struct path_word *path;
    struct descriptor *bucket; /* of the path's site and the tag's class; or a stand-in */
    union {
        uint32_t root;
        uint64_t context; /* see context_cache.h */
    };
};

/* The stand-in, which is current for no heap. */
extern HIDDEN struct descriptor cache_no_bucket;

/* The path vouches for the return address. So of two requests with one tag and one path, the low
 * bits prove that they are of one class, if that is a small one. */
#define TAG_CLASS_BITS 7
#define TAG_HAS_ROOT ((uint64_t)1 << 62) /* another than SITE_STACK */
#define TAG_ANY_DEPTH ((uint64_t)1 << 63)

ALWAYS_INLINE uint64_t cache_tag_of_root(uint32_t root)
{
    return root == SITE_STACK ? 0 : ((uint64_t)root << TAG_CLASS_BITS) + TAG_HAS_ROOT;
}

ALWAYS_INLINE uint64_t cache_tag(uint32_t root, size_t size_class, const struct frame *frame)
{
    return frame->return_address + frame_base(frame) * 8 + size_class + cache_tag_of_root(root);
}

/* From any tag of the request. Of the stack pointer, this keeps whether it is aligned. */
ALWAYS_INLINE uint64_t cache_tag_for_any_depth(uint64_t tag, uint32_t root,
                                               const struct frame *frame)
{
    uint64_t low_bits = (tag - frame->return_address) % (1U << TAG_CLASS_BITS);
    return frame->return_address + low_bits + cache_tag_of_root(root) + TAG_ANY_DEPTH;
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
    for (uint64_t tag = cache_tag(root, size_class, frame);;) {
        struct cache_entry *entry = cache_entry_for(heap, tag);
        uintptr_t found;
        if (LIKELY(cache_entry_has(entry, tag, root))) {
            if (LIKELY(path_matches(entry->path, frame, &found)))
                return entry;
            tag = cache_next_tag(tag, found);
        } else if (tag & TAG_ANY_DEPTH) {
            return NULL;
        } else {
            tag = cache_tag_for_any_depth(tag, root, frame);
        }
    }
}

/* Returns false if there is no memory. A heap keeps its cache for its next thread. */
bool cache_create(struct heap *heap);

/* For when a descriptor that an entry names may have come to serve another site. */
void cache_forget_buckets(struct heap *heap);

/* Adds a path that matches the stack, under a tag that does not lead to it yet. Earlier entries may
 * move. */
struct cache_entry *cache_add(struct heap *heap, uint64_t tag, uint32_t root,
                              const struct path_word *path, const struct frame *frame);
