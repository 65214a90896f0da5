#include "space/span.h"

#include "base/needs.h"
#include "space/relay.h"
#include "space/targets.h"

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

static void release_tables(struct interval span, struct interval added)
{
    release_granules(span, added, TABLE_SPAN, vm_renew);
    release_granules(span, added, DIRECTORY_SPAN, vm_renew);
}

static void release_metadata(struct interval span, struct interval added)
{
    release_granules(span, added, vm_page_size, purge);
    release_tables(span, added);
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

static struct interval withheld_slots_of(struct descriptor *first, struct descriptor *end)
{
    return (struct interval){(void *)descriptor_withheld_slots(first),
                             (void *)descriptor_withheld_slots(end)};
}

static struct interval targets_of(bool is_live, struct descriptor *first, struct descriptor *end)
{
    return (struct interval){
        target_word(space.targets[is_live], target_of(descriptor_start(first))),
        target_word(space.targets[is_live], target_of(descriptor_start(end)))};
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

struct list *span_list(enum kind kind, size_t blocks)
{
    SPARSE static struct list lists[2][WORD_BITS];
    return &lists[kind == KIND_UNMAPPED][log2_floor(blocks)];
}

static bool is_vacant(struct span_class class)
{
    return class.kind == KIND_VACANT || class.kind == KIND_UNMAPPED;
}

static struct list *list_for(struct span_class class, size_t blocks)
{
    if (is_vacant(class))
        return span_list(class.kind, blocks);
    return class.kind == KIND_COLD ? class.cold : NULL;
}

/* Counts a span that comes, with a sign of 1, or goes. Each end of a withheld one keeps a page of
 * descriptors and one of withheld slots. */
static void count_span(struct span_class class, size_t blocks, int sign)
{
    size_t metadata = blocks * (sizeof(struct descriptor) + sizeof(struct slot_bitmap));
    if (class.kind == KIND_WITHHELD)
        TALLY(recycling.withheld_metadata, (size_t)sign * min_size(metadata, 4 * SMALL_PAGE));
    else if (is_vacant(class))
        TALLY(recycling.vacant_bytes, (size_t)sign * blocks * BLOCK_SIZE);
}

/* Of any descriptor; one that is not the end of a span matches none. */
static struct span_class class_of(const struct descriptor *end, struct list *cold)
{
    enum kind kind = descriptor_kind(end);
    if (kind == KIND_WITHHELD)
        return (struct span_class){kind,
                                   end->pool,
                                   NULL,
                                   LOAD(end->site),
                                   end->span.run_blocks,
                                   (enum account)end->span.account};
    return (struct span_class){.kind = kind, kind == KIND_COLD ? end->pool : NULL, cold};
}

static void span_mark(struct descriptor *first, struct descriptor *end, struct span_class class)
{
    size_t blocks = (size_t)(end - first);
    struct descriptor *const ends[] = {first, end - 1};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        ends[i]->blocks = blocks;
        if (class.kind == KIND_COLD || class.kind == KIND_WITHHELD)
            ends[i]->pool = class.pool;
        if (class.kind == KIND_WITHHELD) {
            STORE(ends[i]->site, class.site);
            ends[i]->span.run_blocks = class.run_blocks;
            ends[i]->span.account = (uint8_t)class.account;
        }
        PUBLISH(ends[i]->kind, (uint8_t)class.kind);
    }
    if (list_for(class, blocks))
        list_prepend(list_for(class, blocks), &first->link);
    count_span(class, blocks, 1);
}

/* Returns the number of blocks that the span had. */
static size_t span_remove(struct descriptor *first, struct span_class class)
{
    size_t blocks = first->blocks;
    if (list_for(class, blocks))
        list_remove(list_for(class, blocks), &first->link);
    count_span(class, blocks, -1);
    descriptor_clear(first);
    descriptor_clear(first + blocks - 1);
    return blocks;
}

/* Of a span that is mapped. */
static bool is_span_end(const struct descriptor *descriptor)
{
    enum kind kind = descriptor_kind(descriptor);
    return kind == KIND_COLD || kind == KIND_DEAD || kind == KIND_WITHHELD || kind == KIND_VACANT;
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

static void release_page_tables(struct descriptor *first, struct descriptor *end,
                                struct interval added, bool is_dead)
{
    if (vm_page_size > BLOCK_SIZE) /* a page that neighbours shared may be free only now */
        release_granules(pageless_around(first, end), added, vm_page_size, purge);
    release_granules(pageless_around(first, end), added, RELAY_SIZE, relay_rejoin);
    release_granules(pageless_around(first, end), added, TABLE_SPAN, vm_renew);
    release_granules(blocks_of(first, end), added, DIRECTORY_SPAN, is_dead ? vm_seal : vm_renew);
}

void span_add(struct descriptor *head, size_t blocks, struct span_class class)
{
    struct descriptor *after = head + blocks;
    struct descriptor *first = head;
    struct descriptor *end = after;
    if (descriptor_kind(head) == KIND_COLD)
        span_remove(head, class_of(head, NULL));
    else
        runs_clear(head, after);
    if (head > space.descriptors && span_classes_match(class_of(head - 1, NULL), class))
        first -= span_remove(head - head[-1].blocks, class);
    if (span_classes_match(class_of(after, NULL), class))
        end += span_remove(after, class);
    span_mark(first, end, class);

    if (class.kind != KIND_UNMAPPED)
        release_page_tables(first, end, blocks_of(head, after), class.kind == KIND_DEAD);
    release_metadata((struct interval){first + 1, end - 1}, (struct interval){head - 1, after + 1});
    if (process_is_threaded() || needs.collector)
        release_metadata(remote_slots_of(first, end), remote_slots_of(head, after));
    if (!needs.collector)
        return;
    release_metadata(withheld_slots_of(first, end), withheld_slots_of(head, after));
    for (int is_live = 0; is_live < 2; is_live++)
        release_tables(targets_of(is_live, first, end), targets_of(is_live, head, after));
}

void span_add_as_it_is(struct descriptor *head, struct span_class class)
{
    span_mark(head, head + head->blocks, class);
}

void span_cut(struct descriptor *span, struct descriptor *head, size_t blocks, struct list *cold)
{
    struct span_class class = class_of(span, cold);
    struct descriptor *end = span + span_remove(span, class);
    if (span < head)
        span_mark(span, head, class);
    if (head + blocks < end)
        span_mark(head + blocks, end, class);
    head->blocks = blocks;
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
    if (release_small(head, descriptor_start(head), SMALL_BLOCK_SIZE))
        release_small(head, head, sizeof *head);
}
