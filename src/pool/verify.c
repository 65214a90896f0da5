#include "pool/verify.h"

#include "pool/bucket.h"
#include "pool/hot_queue.h"
#include "pool/once.h"
#include "space/purge_queue.h"

struct walk {
    struct flaw flaw;
    size_t blocks, queued_runs, hot_bytes;
    bool after_dead;
};

bool list_holds(const struct list *list, const struct link *link)
{
    for (const struct link *at = list->first; at; at = list_next(list, at)) {
        if (!at->next || at->next->previous != at)
            return false;
        if (at == link)
            return true;
    }
    return false;
}

static const char *verify_empty_run(const struct descriptor *run, struct walk *walk)
{
    const struct pool *pool = run->pool;
    VERIFY(pool && !pool->retired && !pool->successor, "an empty run belongs to a pool in use");
    if (descriptor_is_small(run)) {
        VERIFY(list_holds(&pool->small, &run->link), "a pool lists its empty small blocks");
        return NULL;
    }
    VERIFY(LOAD(run->dirty) > 0, "a purged run joins a cold span");
    VERIFY(run->hot.is_empty && run->hot.is_queued && list_holds(&pool->hot, &run->link),
           "an unpurged run is queued, and on its pool's hot list");
    walk->hot_bytes += LOAD(run->dirty);
    return NULL;
}

static const char *verify_slots(const struct descriptor *bucket)
{
    size_t bump = LOAD(bucket->bump);
    VERIFY(bucket->slot_size && is_aligned(bucket->slot_size, MIN_ALIGNMENT), "slots are aligned");
    VERIFY(bucket->slots == descriptor_size(bucket) / bucket->slot_size, "slots fill their bucket");
    VERIFY(bump <= bucket->slots, "bump stays inside the bucket");
    size_t words = BITMAP_WORDS - (descriptor_is_small(bucket) ? 2 : 0);
    for (size_t word = bump / WORD_BITS; word < words; word++) {
        uint64_t bits = LOAD(bucket->free_slots[word]);
        if (word < bitmap_words(bucket->slots))
            bits |= LOAD(descriptor_remote_slots(bucket)[word]);
        VERIFY(!(bits >> (word == bump / WORD_BITS ? bump % WORD_BITS : 0)),
               "slots from bump on have no bit set");
    }
    return NULL;
}

static const char *verify_counts(const struct descriptor *bucket)
{
    const _Atomic uint64_t *remote = descriptor_remote_slots(bucket);
    for (size_t word = 0; word < bitmap_words(bucket->slots); word++)
        VERIFY(!(LOAD(remote[word]) & LOAD(bucket->free_slots[word])), "no slot is freed twice");
    long pending = state_pending(LOAD(bucket->state));
    long waiting = (long)bitmap_count(remote, bucket->slots);
    long merged = (long)bitmap_count(bucket->free_slots, bucket->slots);
    if (bucket->withholds) {
        const _Atomic uint64_t *withheld = descriptor_withheld_slots(bucket);
        VERIFY(bitmap_count(withheld, bucket->slots) == LOAD(bucket->withheld),
               "a bucket counts its withheld slots");
        for (size_t word = 0; word < bitmap_words(bucket->slots); word++)
            VERIFY(!(LOAD(withheld[word]) & (LOAD(remote[word]) | LOAD(bucket->free_slots[word]))),
                   "no withheld slot is free");
    }
    VERIFY(waiting <= pending, "every remote free is pending");
    VERIFY(LOAD(bucket->used) - pending == LOAD(bucket->bump) - merged - waiting,
           "used less pending is the number of live objects");
    return NULL;
}

static const char *verify_place(const struct descriptor *bucket, struct walk *walk)
{
    uint64_t state = LOAD(bucket->state);
    int32_t used = LOAD(bucket->used);
    switch (state_owner(state)) {
    case OWNER_NONE:
        VERIFY(state == 0 && used == 0 && LOAD(bucket->bump) == 0, "an ownerless bucket is reset");
        return verify_empty_run(bucket, walk);
    case OWNER_FULL:
        VERIFY(used >= bucket->slots, "a bucket that was let go was full");
        VERIFY(state_pending(state) < state_due(state), "a full bucket is settled when due");
        return NULL;
    case OWNER_POOL:
        VERIFY(list_holds(&bucket->pool->non_full, &bucket->link), "a pool lists its buckets");
        VERIFY(used < bucket->slots, "a pool's listed bucket has room");
        VERIFY(state_due(state) == used && state_pending(state) < used,
               "a pool's bucket is settled by its last free");
        return NULL;
    default:
        return NULL;
    }
}

static const char *verify_bucket(const struct descriptor *bucket, struct walk *walk)
{
    const struct pool *pool = bucket->pool;
    VERIFY(pool && pool->runs > 0, "a bucket has a pool");
    VERIFY(bucket->slot_size == pool->slot_size &&
               (descriptor_is_small(bucket) || bucket->blocks == pool->run_blocks),
           "a bucket has its pool's geometry");
    VERIFY(LOAD(bucket->site) == pool->site, "a bucket has its pool's site");
    const char *invariant = verify_slots(bucket);
    invariant = invariant ? invariant : verify_counts(bucket);
    return invariant ? invariant : verify_place(bucket, walk);
}

/* Of the slots below `end`, those that reach into a page and are not dead. */
static size_t slots_holding(const struct descriptor *bucket, size_t page, size_t end)
{
    size_t count = 0;
    size_t size = bucket->slot_size;
    for (size_t slot = page * SMALL_PAGE / size;
         slot < end && slot * size < (page + 1) * SMALL_PAGE; slot++)
        count += !bitmap_test(bucket->free_slots, slot);
    return count;
}

static const char *verify_once_bucket(const struct descriptor *bucket)
{
    VERIFY(bucket->reciprocal == 0, "the fast free refuses a one-time bucket");
    const char *invariant = verify_slots(bucket);
    if (invariant)
        return invariant;
    size_t pages = once_pages(bucket);
    size_t holds = LOAD(bucket->once.pages);
    VERIFY(holds > 0, "a dead one-time bucket is marked dead");
    for (size_t page = 0; page < pages; page++)
        holds -= LOAD(bucket[page / BLOCK_PAGES].once.page_slots[page % BLOCK_PAGES]) > 0;
    VERIFY(holds <= 1, "a one-time bucket counts its live pages");

    size_t end = holds ? bucket->slots : LOAD(bucket->bump);
    for (size_t page = 0; page < pages; page++)
        VERIFY(LOAD(bucket[page / BLOCK_PAGES].once.page_slots[page % BLOCK_PAGES]) ==
                   slots_holding(bucket, page, end),
               "a one-time page counts its slots");
    return NULL;
}

static const char *verify_range(const struct descriptor *range, struct walk *walk)
{
    VERIFY(range->reciprocal == 0, "the fast free refuses a range");
    VERIFY(!range->pool || range->pool->run_blocks == range->blocks, "a range has its pool's size");
    if (LOAD(range->used) == 0)
        return LOAD(range->current_for) ? NULL : verify_empty_run(range, walk);
    VERIFY(LOAD(range->used) == 1, "a range holds one object");
    VERIFY(range->start + LOAD(range->range.extent) <= descriptor_start(range) + LOAD(range->dirty),
           "an object's pages count as dirty");
    VERIFY(LOAD(range->site) != 0, "a live range has a site");
    return NULL;
}

static const char *verify_span(const struct descriptor *head, const struct walk *walk)
{
    const struct descriptor *last = head + head->blocks - 1;
    VERIFY(descriptor_kind(last) == descriptor_kind(head) && last->blocks == head->blocks,
           "a span is marked at both ends");
    if (descriptor_kind(head) == KIND_DEAD) {
        VERIFY(!walk->after_dead, "dead neighbours are merged");
        return NULL;
    }
    if (descriptor_kind(head) == KIND_WITHHELD)
        VERIFY(head->blocks % head->span.run_blocks == 0, "a withheld span is made of whole runs");
    if (descriptor_kind(head) != KIND_COLD)
        return NULL;
    const struct pool *pool = head->pool;
    VERIFY(last->pool == pool && !pool->retired && !pool->successor &&
               list_holds(&pool->cold, &head->link),
           "a cold span is on the cold list of a pool in use");
    VERIFY(head->blocks % pool->run_blocks == 0, "a cold span is made of whole runs");
    return NULL;
}

static const char *verify_run(const struct descriptor *head, struct walk *walk)
{
    VERIFY(descriptor_is_small(head) == (head < space.descriptors) && LOAD(head->back) == 0,
           "runs follow one another");
    enum kind kind = descriptor_kind(head);
    if (kind >= KIND_COLD && kind != KIND_GAP)
        return verify_span(head, walk);
    walk->queued_runs += (kind == KIND_BUCKET || kind == KIND_RANGE) && head->hot.is_queued;
    if (kind == KIND_GAP)
        return NULL;

    VERIFY(LOAD(head->dirty) <= descriptor_size(head), "dirty bytes lie inside their run");
    for (size_t back = 1; head->blocks <= BUCKET_BLOCKS_MAX && back < head->blocks; back++)
        VERIFY(LOAD(head[back].back) == back && descriptor_kind(&head[back]) == KIND_NONE,
               "the blocks of a short run lead to its head");
    if (kind == KIND_BUCKET)
        return verify_bucket(head, walk);
    if (kind == KIND_ONCE_BUCKET)
        return verify_once_bucket(head);
    VERIFY(kind == KIND_RANGE, "a run has a kind");
    return verify_range(head, walk);
}

static bool visit(struct descriptor *head, void *context)
{
    struct walk *walk = context;
    walk->flaw = (struct flaw){verify_run(head, walk), head};
    walk->blocks += head->blocks;
    walk->after_dead = descriptor_kind(head) == KIND_DEAD;
    return !walk->flaw.invariant;
}

static const char *verify_totals(const struct walk *walk)
{
    VERIFY(walk->blocks * BLOCK_SIZE == LOAD(space.carved), "runs cover the carved blocks");
    VERIFY(walk->blocks == 0 || space_mapped() > LOAD(space.carved), "mapping stays ahead");

    const struct list *queue = hot_queue_runs();
    size_t queued = 0;
    for (const struct link *link = queue->first; link; link = list_next(queue, link)) {
        const struct descriptor *run = CONTAINER_OF(link, struct descriptor, hot.link);
        VERIFY(++queued <= walk->queued_runs && link->next->previous == link && run->hot.is_queued,
               "the hot queue holds only runs that say so");
    }
    VERIFY(queued == walk->queued_runs, "every run that says so is queued");
    VERIFY(hot_queue_bytes() == walk->hot_bytes, "the hot queue counts its bytes");
    return NULL;
}

struct flaw pools_verify(void)
{
    purge_queue_flush(); /* a run that waits there may have outlived its pool */
    struct walk walk = {0};
    space_walk(visit, &walk);
    return walk.flaw.invariant ? walk.flaw : (struct flaw){verify_totals(&walk), NULL};
}
