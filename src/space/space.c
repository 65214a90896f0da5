#include "space/space.h"

#include "base/needs.h"
#include "space/planes.h"
#include "space/recycle.h"
#include "space/span.h"

struct space space;
struct lock space_lock;

void space_locks(lock_action *action)
{
    action(&space_lock);
}

static struct descriptor *run_prepare(struct descriptor *head)
{
    if (!head)
        return NULL;
    head->start = descriptor_start(head);
    if (head->blocks <= BUCKET_BLOCKS_MAX || needs.linked_ranges)
        for (uint32_t back = 1; back < head->blocks; back++)
            STORE(head[back].back, back);
    return head;
}

struct descriptor *space_carve(size_t blocks, size_t alignment)
{
    alignment = max_size(alignment, BLOCK_SIZE);
    lock_acquire(&space_lock);
    struct descriptor *head = recycle_take(blocks, alignment);
    if (!head && planes_make_room(blocks + alignment / BLOCK_SIZE - 1)) {
        size_t padding = -(uintptr_t)(space.base + LOAD(space.carved)) % alignment / BLOCK_SIZE;
        if (padding)
            span_add(planes_take_blocks(padding), padding,
                     (struct span_class){.kind = needs.collector ? KIND_VACANT : KIND_DEAD});
        head = planes_take_blocks(blocks);
    }
    lock_release(&space_lock);
    return run_prepare(head);
}

struct descriptor *space_carve_for(size_t size, size_t blocks, size_t alignment)
{
    /* Under a limit the kernel refuses what vacant addresses can still hold. */
    bool is_granted = vm_would_grant(size + alignment) || space_has_vacant(blocks, alignment);
    return is_granted ? space_carve(blocks, alignment) : NULL;
}

struct descriptor *space_carve_small(void)
{
    struct descriptor *head = NULL;
    lock_acquire(&space_lock);
    if (planes_make_small_room()) {
        PUBLISH(space.lowest, LOAD(space.lowest) - (intptr_t)SMALL_BLOCK_SIZE);
        head = descriptor_at(space.base - space_small_bytes());
        head->start = descriptor_start(head);
    }
    lock_release(&space_lock);
    return head;
}

bool space_carve_cold(size_t blocks, struct pool *pool, struct list *list)
{
    lock_acquire(&space_lock);
    struct descriptor *head = recycle_take(blocks, BLOCK_SIZE);
    /* Vacant addresses are to be used up first, if only a run at a time. */
    if (!head && !recycle_has_any() && planes_make_room(blocks))
        head = planes_take_blocks(blocks);
    if (head)
        span_add_as_it_is(head, (struct span_class){.kind = KIND_COLD, pool, list});
    lock_release(&space_lock);
    return head;
}

void space_mark_cold(struct descriptor *head, size_t blocks, struct pool *pool, struct list *list)
{
    lock_acquire(&space_lock);
    span_add(head, blocks, (struct span_class){.kind = KIND_COLD, pool, list});
    lock_release(&space_lock);
}

struct descriptor *space_take_cold(struct list *list, size_t blocks)
{
    if (!list->first)
        return NULL;
    lock_acquire(&space_lock);
    struct descriptor *head = descriptor_first(list);
    span_cut(head, head, blocks, list);
    lock_release(&space_lock);
    return run_prepare(head);
}

/* One-time memory has no pool, and a pool that has ended is not read. */
static struct span_class class_when_withheld(const struct descriptor *run)
{
    enum kind kind = descriptor_kind(run);
    return (struct span_class){
        .kind = KIND_WITHHELD,
        .pool = run->withholds ? run->pool : NULL,
        .site = LOAD(run->site),
        .run_blocks = run->blocks,
        .account = run->withholds || kind == KIND_ONCE_BUCKET ? ACCOUNT_SMALL
                   : kind == KIND_RANGE && !run->pool         ? ACCOUNT_LARGE
                                                              : ACCOUNT_NONE,
    };
}

static void withhold_runs(struct descriptor *head, const struct descriptor *end)
{
    for (struct descriptor *run = head; run < end; head = run) {
        struct span_class class = class_when_withheld(head);
        while (run < end && span_classes_match(class, class_when_withheld(run)))
            run += run->blocks;
        span_add(head, (size_t)(run - head), class);
    }
}

void space_mark_dead(struct descriptor *head, size_t blocks)
{
    lock_acquire(&space_lock);
    if (descriptor_is_small(head))
        span_add_small(head);
    else if (needs.collector)
        withhold_runs(head, head + blocks);
    else
        span_add(head, blocks, (struct span_class){.kind = KIND_DEAD});
    lock_release(&space_lock);
}

void space_mark_ended(struct descriptor *head, size_t blocks, size_t run_blocks, uint32_t site)
{
    struct span_class withheld = {.kind = KIND_WITHHELD, .site = site, .run_blocks = run_blocks};
    lock_acquire(&space_lock);
    span_add(head, blocks, needs.collector ? withheld : (struct span_class){.kind = KIND_DEAD});
    lock_release(&space_lock);
}

void space_walk(bool (*visit)(struct descriptor *head, void *context), void *context)
{
    lock_acquire(&space_lock);
    struct descriptor *head = space.descriptors - space_small_bytes() / SMALL_BLOCK_SIZE;
    for (; head < space.descriptors + carved_blocks(); head += max_size(head->blocks, 1)) {
        bool is_dead_small_block = descriptor_is_small(head) && !head->start;
        if (!is_dead_small_block && !visit(head, context))
            break;
    }
    lock_release(&space_lock);
}

void descriptor_release_policy_data(struct descriptor *head)
{
    void *data = needs.release_policy_data ? atomic_exchange(&head->policy_data, NULL) : NULL;
    if (data)
        needs.release_policy_data(data);
}
