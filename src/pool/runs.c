#include "pool/runs.h"

#include "pool/bucket.h"
#include "pool/budget.h"
#include "pool/hot_queue.h"
#include "pool/range_pages.h"
#include "space/meta.h"
#include "space/purge.h"
#include "space/purge_queue.h"
#include "space/relay.h"
#include "space/space.h"

/* Purging goes this far below the limit, so that it works in batches. */
#define PURGE_SLACK (256 * KIB)
#define BATCH_EXTENTS 64

/* A growing pool sets aside this share of its size, up to a bound. Its runs then lie together, and
 * can share their purges and give up their descriptors. */
#define GROWTH_SHARE 2
#define GROWTH_MAX (2 * TABLE_SPAN)

/* A racing pool takes its next run before the others have taken this many blocks. */
#define RACING_GAP_BLOCKS 128

static bool pool_may_add_runs(const struct pool *pool, size_t count)
{
    return !pool->withholds || budget_is_spent(false) ||
           budget_has_room(false, count * pool->run_blocks * BLOCK_SIZE);
}

static void pool_add_runs(struct pool *pool, size_t count)
{
    pool->runs += (uint32_t)count;
    if (pool->withholds)
        budget_charge(false, count * pool->run_blocks * BLOCK_SIZE);
}

static struct descriptor *carve(struct pool *pool, size_t size)
{
    size_t alignment = pool_has_buckets(pool) ? BLOCK_SIZE : pool_alignment(pool);
    size_t count = min_size((pool->runs - pool->small_blocks) / GROWTH_SHARE,
                            GROWTH_MAX / BLOCK_SIZE / pool->run_blocks);
    if (!pool_may_add_runs(pool, 1))
        return NULL;
    if (count > 1 && pool_may_add_runs(pool, count) && alignment <= BLOCK_SIZE &&
        space_carve_cold(count * pool->run_blocks, pool, &pool->cold)) {
        pool_add_runs(pool, count);
        return space_take_cold(&pool->cold, pool->run_blocks);
    }
    struct descriptor *run = space_carve_for(size, pool->run_blocks, alignment);
    pool_add_runs(pool, run != NULL);
    return run;
}

static struct descriptor *carve_small(struct pool *pool)
{
    struct descriptor *run = pool->slot_size <= SMALL_BLOCK_SLOT_MAX ? space_carve_small() : NULL;
    if (run) {
        run->pool = pool;
        STORE(run->site, pool->site);
        pool->runs++;
        pool->small_blocks++;
    }
    return run;
}

/* Most pools never get far into their first bucket, and fill any further ones. */
static size_t expected_bytes(const struct descriptor *run, size_t size)
{
    if (!pool_has_buckets(run->pool))
        return min_size(size + RANGE_STAGGER, descriptor_size(run));
    return run->pool->runs > run->pool->small_blocks + 1 ? descriptor_size(run) : size;
}

/* Objects larger than a page may stay partly untouched. */
static bool pool_wants_stretches(const struct pool *pool)
{
    return pool->policy == POLICY_ONCE && pool->slot_size <= SMALL_PAGE &&
           RELAY_BLOCKS % pool->run_blocks == 0 && options.hot_percent;
}

/* Counts blocks that such a pool takes without pages. Returns whether it has lately taken a
 * good share of all such, and so will soon use a stretch. */
static bool pool_is_racing(struct pool *pool, size_t blocks)
{
    static _Atomic uint32_t taken_blocks;
    uint32_t now = TALLY(taken_blocks, (uint32_t)blocks);
    bool keeps_pace = now - pool->paced_at <= RACING_GAP_BLOCKS;
    pool->racing_blocks =
        keeps_pace ? (uint32_t)min_size(pool->racing_blocks + blocks, RELAY_BLOCKS) : 0;
    pool->paced_at = now;
    return pool->racing_blocks == RELAY_BLOCKS;
}

/* Makes the next of a pool's cold runs hot, if they are a stretch for which there are dead pages.
 */
static void warm_stretch(struct pool *pool)
{
    const struct descriptor *span = descriptor_first(&pool->cold);
    char *start = span ? descriptor_start(span) : NULL;
    if (!span || !is_aligned((uintptr_t)start, RELAY_SIZE) || span->blocks < RELAY_BLOCKS)
        return;
    enum vm_move_result result = purge_queue_give_pages(start);
    if (result == VM_IMMOVABLE)
        return;
    size_t count = RELAY_BLOCKS / pool->run_blocks;
    struct descriptor *runs[RELAY_BLOCKS];
    for (size_t i = 0; i < count; i++)
        runs[i] = space_take_cold(&pool->cold, pool->run_blocks);
    pool->purged_runs -= (uint32_t)min_size(pool->purged_runs, count);
    pool_is_racing(pool, RELAY_BLOCKS);
    while (count-- > 0) {
        struct descriptor *run = runs[count];
        if (result == VM_LOST) {
            space_mark_lost(run);
            pool->runs--;
            continue;
        }
        run->pool = pool;
        STORE(run->site, pool->site);
        STORE(run->dirty, descriptor_size(run));
        pool_format_bucket(pool, run);
        hot_queue_add(run);
    }
}

struct descriptor *pool_take_run(struct pool *pool, size_t size, enum small_blocks small,
                                 bool *was_purged)
{
    struct descriptor *run = descriptor_first(&pool->hot);
    *was_purged = false;
    if (small != SMALL_BLOCKS_NONE && pool->small.first)
        return descriptor_pop(&pool->small);
    if (small == SMALL_BLOCKS_ANY && !run && (run = carve_small(pool)))
        return run;

    if (!run && pool_wants_stretches(pool) && pool_is_racing(pool, pool->run_blocks)) {
        warm_stretch(pool);
        run = descriptor_first(&pool->hot);
    }
    if (!run) {
        run = space_take_cold(&pool->cold, pool->run_blocks);
        *was_purged = run && pool->purged_runs > 0;
        pool->purged_runs -= *was_purged;
        if (!run && !(run = carve(pool, size)))
            return NULL;
        run->pool = pool;
        STORE(run->site, pool->site);
    }
    hot_queue_use(run, expected_bytes(run, size));
    return run;
}

struct descriptor *pool_give_run(struct pool *pool)
{
    bool was_purged;
    lock_acquire(pool_lock(pool));
    struct descriptor *run = pool_take_run(pool, pool->slot_size, SMALL_BLOCKS_NONE, &was_purged);
    if (run) {
        hot_queue_end_use(run);
        hot_queue_remove(run);
    }
    lock_release(pool_lock(pool));
    return run;
}

void pool_format_bucket(const struct pool *pool, struct descriptor *run)
{
    bool withholds = pool->withholds && !budget_is_spent(false);
    if (descriptor_kind(run) != KIND_NONE && run->withholds == withholds)
        return;
    bucket_format(run, pool->slot_size);
    run->withholds = withholds;
    if (withholds)
        run->reciprocal = 0; /* the fast free accepts no offset */
    PUBLISH(run->kind, KIND_BUCKET);
}

/* Locks the pool that is to have `runs` runs of `pool`, which is locked and may not be the one. */
static struct pool *follow_successors(struct pool *pool, uint32_t runs)
{
    while (pool->successor) {
        struct pool *successor = pool->successor;
        pool->runs -= runs;
        lock_release(pool_lock(pool));
        lock_acquire(pool_lock(pool = successor));
        pool->runs += runs;
    }
    return pool;
}

static void unlock_and_end_if_done(struct pool *pool)
{
    bool is_done = pool->retired && pool->runs == 0;
    lock_release(pool_lock(pool));
    if (is_done)
        meta_free(pool);
}

static void run_discard(struct pool *pool, struct descriptor *run)
{
    range_renew(run);
    purge_queue_add_run(run);
    pool->runs--;
}

/* Files adjacent runs of a locked pool that have no pages, or a span of such, and unlocks. */
static void file_cold(struct pool *pool, struct descriptor *head, size_t blocks)
{
    uint32_t runs = (uint32_t)(blocks / pool->run_blocks);
    pool = follow_successors(pool, runs);
    if (pool->retired) {
        space_mark_ended(head, blocks, pool->run_blocks, pool->site);
        pool->runs -= runs;
    } else {
        space_mark_cold(head, blocks, pool, &pool->cold);
        pool->purged_runs += runs;
    }
    unlock_and_end_if_done(pool);
}

void pool_take_cold(struct pool *pool, struct descriptor *head)
{
    lock_acquire(pool_lock(pool));
    file_cold(pool, head, head->blocks);
}

void pool_give_up_runs(struct pool *pool, size_t blocks)
{
    lock_acquire(pool_lock(pool));
    pool->runs -= (uint32_t)(blocks / pool->run_blocks);
    pool->purged_runs -= (uint32_t)min_size(pool->purged_runs, blocks / pool->run_blocks);
    lock_release(pool_lock(pool));
}

/* For a run that has lost its pages, and is on no list. */
static void run_strip(struct descriptor *run)
{
    range_renew(run);
    descriptor_release_policy_data(run);
    STORE(run->dirty, 0);
    STORE(run->issued, 0);
}

/* Files an empty run of a locked pool that is on no list, and unlocks. */
static void file_run(struct pool *pool, struct descriptor *run)
{
    bool is_cold = !descriptor_is_small(run) && LOAD(run->dirty) == 0;
    if (pool->successor || pool->retired || is_cold)
        hot_queue_remove(run);
    if (is_cold) {
        run_strip(run);
        file_cold(pool, run, run->blocks);
        return;
    }
    if (pool->successor) {
        run->pool = pool = follow_successors(pool, 1);
        STORE(run->site, pool->site);
    }
    if (pool->retired)
        run_discard(pool, run);
    else if (descriptor_is_small(run))
        list_prepend(&pool->small, &run->link);
    else
        hot_queue_add(run);
    unlock_and_end_if_done(pool);
}

void pool_return_run(struct pool *pool, struct descriptor *run)
{
    bool is_counted = !descriptor_is_small(run);
    if (is_counted)
        hot_queue_end_use(run);
    file_run(pool, run);
    if (is_counted) {
        pools_make_way(0);
        pools_expire();
    }
}

/* Files the runs that make up a purged extent, a pool's neighbours at once. */
static void file_extent(struct pages extent)
{
    struct descriptor *end = descriptor_at(extent.start) + extent.size / BLOCK_SIZE;
    for (struct descriptor *head = descriptor_at(extent.start), *run = head; run < end;
         head = run) {
        struct pool *pool = head->pool;
        for (; run < end && run->pool == pool; run += run->blocks)
            run_strip(run);
        lock_acquire(pool_lock(pool));
        file_cold(pool, head, (size_t)(run - head));
    }
}

/* A range that is about to be written, and would rather have pages than see them purged. */
struct taker {
    struct descriptor *range; /* NULL if there is none, or if its addresses were lost */
    size_t end;
};

/* Returns whether a run that is due to be purged has given pages instead, and been filed again. */
static bool offer_pages(struct descriptor *run, struct taker *taker)
{
    if (descriptor_kind(run) != KIND_RANGE || !range_seems_dense(run) || !taker->range)
        return false;
    enum vm_move_result result = range_give_pages(run, taker->range, taker->end);
    if (result == VM_LOST)
        taker->range = NULL;
    if (result != VM_MOVED || LOAD(run->dirty) == 0)
        return false;
    lock_acquire(pool_lock(run->pool));
    file_run(run->pool, run);
    return true;
}

/* The runs of a batch are on no list, and nothing is locked while they are purged. */
static NOINLINE void purge_down_to(size_t keep, struct taker *taker)
{
    struct pages extents[BATCH_EXTENTS];
    struct purge_batch batch = PURGE_BATCH_IN(extents);
    struct descriptor *run;
    do {
        batch.count = 0;
        while (!purge_batch_is_full(&batch) && (run = hot_queue_next(keep)))
            if (!offer_pages(run, taker))
                purge_batch_add(&batch, descriptor_start(run), descriptor_size(run));
        purge_batch_run(&batch);
        for (size_t i = 0; i < batch.count; i++)
            file_extent(extents[i]);
    } while (purge_batch_is_full(&batch));
}

void pools_make_way(size_t coming)
{
    size_t limit = hot_queue_limit(coming);
    if (UNLIKELY(hot_queue_bytes() > limit))
        purge_down_to(limit - min_size(limit, PURGE_SLACK), &(struct taker){0});
}

bool pools_make_way_for(struct descriptor *range, size_t end)
{
    struct taker taker = {range, end};
    size_t limit = hot_queue_limit(0);
    if (hot_queue_bytes() > limit)
        purge_down_to(limit, &taker);
    return taker.range != NULL;
}

void pools_expire(void)
{
    if (UNLIKELY(hot_queue_may_have_expired()))
        purge_down_to(SIZE_MAX, &(struct taker){0});
}

bool pools_trim(size_t keep)
{
    bool any = hot_queue_bytes() > keep;
    if (any)
        purge_down_to(keep, &(struct taker){0});
    return any;
}

/* Files the empty runs of a locked pool anew, once it has a successor or is retired, and unlocks.
 */
static void refile(struct pool *pool)
{
    pool->runs++; /* keeps the pool while its lists are emptied */
    for (;; lock_acquire(pool_lock(pool))) {
        struct descriptor *run = descriptor_first(&pool->hot);
        if (run || (run = descriptor_pop(&pool->small)))
            file_run(pool, run);
        else if ((run = descriptor_pop(&pool->cold)))
            file_cold(pool, run, run->blocks);
        else
            break;
    }
    pool->runs--;
    unlock_and_end_if_done(pool);
}

void pool_merge_into(struct pool *pool, struct pool *successor)
{
    lock_acquire(pool_lock(pool));
    pool->successor = successor;
    refile(pool);
}

void pool_retire(struct pool *pool)
{
    lock_acquire(pool_lock(pool));
    pool->retired = true;
    refile(pool);
}
