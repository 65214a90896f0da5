#include "space/span.h"

#include "space/space.h"

struct interval {
    void *start, *end;
};

/* Applies `release` to the aligned granules that lie wholly in `span` and touch `added`. The
 * others in `span` were released when they joined it. */
static void release_granules(struct interval span, struct interval added, size_t granule,
                             void (*release)(char *start, size_t size))
{
    uintptr_t start = max_size(align_up((uintptr_t)span.start, granule),
                               align_down((uintptr_t)added.start, granule));
    uintptr_t end =
        min_size(align_down((uintptr_t)span.end, granule), align_up((uintptr_t)added.end, granule));
    if (start < end)
        release((char *)start, end - start);
}

static void purge(char *start, size_t size)
{
    vm_purge(start, size);
}

static void release_metadata(struct interval span, struct interval added)
{
    release_granules(span, added, vm_page_size, purge);
    release_granules(span, added, TABLE_SPAN, vm_renew);
    release_granules(span, added, DIRECTORY_SPAN, vm_renew);
}

static struct interval blocks_of(struct descriptor *first, struct descriptor *end)
{
    return (struct interval){descriptor_start(first), descriptor_start(end)};
}

static struct interval remote_slots_of(struct descriptor *first, struct descriptor *end)
{
    return (struct interval){(void *)descriptor_remote_slots(first),
                             (void *)descriptor_remote_slots(end)};
}

/* Nothing else in a descriptor is read unless these say so. */
static void descriptor_clear(struct descriptor *descriptor)
{
    STORE(descriptor->kind, KIND_NONE);
    STORE(descriptor->back, 0);
    descriptor->blocks = 0;
}

static void runs_clear(struct descriptor *head, const struct descriptor *end)
{
    while (head < end) {
        struct descriptor *next = head + head->blocks;
        do
            descriptor_clear(head++);
        while (head < next && LOAD(head->back));
        head = next;
    }
}

static void span_mark(struct descriptor *first, struct descriptor *end, struct pool *pool,
                      struct list *list)
{
    struct descriptor *const ends[] = {first, end - 1};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        ends[i]->blocks = (size_t)(end - first);
        if (pool)
            ends[i]->pool = pool;
        PUBLISH(ends[i]->kind, pool ? KIND_COLD : KIND_DEAD);
    }
    if (list)
        list_prepend(list, &first->link);
}

static bool span_is_of(const struct descriptor *end, const struct pool *pool)
{
    enum kind kind = descriptor_kind(end);
    return pool ? kind == KIND_COLD && end->pool == pool : kind == KIND_DEAD;
}

/* Returns the number of blocks that the span had. */
static size_t span_remove(struct descriptor *first, struct list *list)
{
    size_t blocks = first->blocks;
    if (list)
        list_remove(list, &first->link);
    descriptor_clear(first);
    descriptor_clear(first + blocks - 1);
    return blocks;
}

static bool is_span_end(const struct descriptor *descriptor)
{
    return descriptor_kind(descriptor) == KIND_COLD || descriptor_kind(descriptor) == KIND_DEAD;
}

/* A span with the spans of any pool that share a page table with it. */
static struct interval pageless_around(struct descriptor *first, struct descriptor *end)
{
    struct interval span = blocks_of(first, end);
    while (first > space.descriptors && is_span_end(first - 1) &&
           (uintptr_t)descriptor_start(first) > align_down((uintptr_t)span.start, TABLE_SPAN))
        first -= first[-1].blocks;
    while (is_span_end(end) &&
           (uintptr_t)descriptor_start(end) < align_up((uintptr_t)span.end, TABLE_SPAN))
        end += end->blocks;
    return blocks_of(first, end);
}

void span_add(struct descriptor *head, size_t blocks, struct pool *pool, struct list *list)
{
    struct descriptor *after = head + blocks;
    struct descriptor *first = head;
    struct descriptor *end = after;
    if (descriptor_kind(head) == KIND_COLD)
        span_remove(head, NULL);
    else
        runs_clear(head, after);
    if (head > space.descriptors && span_is_of(head - 1, pool))
        first -= span_remove(head - head[-1].blocks, list);
    if (span_is_of(after, pool))
        end += span_remove(after, list);
    span_mark(first, end, pool, list);

    struct interval whole = blocks_of(first, end);
    struct interval added = blocks_of(head, after);
    if (vm_page_size > BLOCK_SIZE) /* a page that neighbours shared may be free only now */
        release_granules(pageless_around(first, end), added, vm_page_size, purge);
    release_granules(pageless_around(first, end), added, TABLE_SPAN, vm_renew);
    release_granules(whole, added, DIRECTORY_SPAN, pool ? vm_renew : vm_seal);
    release_metadata((struct interval){first + 1, end - 1}, (struct interval){head - 1, after + 1});
    if (process_is_threaded())
        release_metadata(remote_slots_of(first, end), remote_slots_of(head, after));
}

void span_add_fresh(struct descriptor *head, struct pool *pool, struct list *list)
{
    span_mark(head, head + head->blocks, pool, list);
}

struct descriptor *span_cut(struct list *list, size_t blocks)
{
    struct descriptor *head = descriptor_first(list);
    struct pool *pool = head->pool;
    struct descriptor *end = head + span_remove(head, list);
    if (head + blocks < end)
        span_mark(head + blocks, end, pool, list);
    head->blocks = blocks;
    return head;
}

/* Purges the page of a plane that holds `element`, which is the small block's at `head`, if every
 * small block with an element there is dead. */
static bool release_small(const struct descriptor *head, const void *element, size_t element_size)
{
    size_t before = (uintptr_t)element % vm_page_size;
    const struct descriptor *first = head - before / element_size;
    if (descriptor_start(first) < space.base - space_small_bytes())
        return false;
    for (size_t i = 0; i < vm_page_size / element_size; i++)
        if (first[i].start)
            return false;
    vm_purge((char *)element - before, vm_page_size);
    return true;
}

void span_add_small(struct descriptor *head)
{
    descriptor_clear(head);
    head->start = NULL;
    if (release_small(head, descriptor_start(head), SMALL_BLOCK_SIZE) &&
        release_small(head, head, sizeof *head) && process_is_threaded())
        release_small(head, (void *)descriptor_remote_slots(head), sizeof(struct remote_slots));
}
