#include "pool/hot_queue.h"

#include "os/options.h"
#include "pool/range.h"
#include "space/meta.h"
#include "space/purge.h"
#include "space/purge_queue.h"
#include "space/space.h"

/* What the queue may hold beyond hot_percent: at least, and at most. */
#define ALLOWANCE_MIN (512 * KIB)
#define ALLOWANCE_MAX (32 * MIB)

/* Purging goes this far below the limit, so that it works in batches. */
#define TRIM_SLACK (128 * KIB)
#define BATCH_EXTENTS 64

/* The queue's clock ticks whenever a run is taken. A run that empties and is wanted again within
 * this many ticks should not have been purged. */
#define RECENT_TICKS 128

/* What such mistakes have added to the allowance fades by this share at each tick. */
#define FADE_SHARE 1024

/* A program that keeps falling below its peak and coming back, as a garbage-collected one does,
 * earns more of the room below that peak: a share of each purged run that it wants again, up to
 * this much. Each purge takes a smaller share away. */
#define EARNED_MAX (96 * MIB)
#define EARN_SHARE 4
#define LOSE_SHARE 16

static struct lock lock;
static struct list queue; /* oldest first */
static _Atomic size_t hot_bytes;
static size_t used_bytes, peak_bytes;
static size_t regretted_bytes, earned_bytes;
static uint32_t ticks;

static size_t allowance(void)
{
    return min_size(ALLOWANCE_MIN + peak_bytes - used_bytes, ALLOWANCE_MAX + earned_bytes) +
           regretted_bytes;
}

static size_t hot_limit(void)
{
    return options.hot_percent ? used_bytes / 100 * options.hot_percent + allowance() : 0;
}

static struct descriptor *oldest(void)
{
    return CONTAINER_OF(queue.first, struct descriptor, hot_link);
}

static void hot_remove(struct descriptor *run)
{
    list_remove(&queue, &run->hot_link);
    list_remove(&run->pool->hot, &run->link);
    STORE(hot_bytes, LOAD(hot_bytes) - LOAD(run->dirty));
}

static void run_discard(struct pool *pool, struct descriptor *run)
{
    range_renew(run);
    purge_queue_add_run(run);
    if (--pool->runs == 0)
        meta_free(pool);
}

/* Lists an empty run with its pool, as hot if any of it may be resident. */
static void run_file(struct descriptor *run)
{
    struct pool *pool = run->pool;
    for (; pool->successor; pool = run->pool = pool->successor) {
        pool->runs--;
        pool->successor->runs++;
    }
    size_t dirty = LOAD(run->dirty);
    if (pool->retired) {
        run_discard(pool, run);
    } else if (dirty == 0) {
        list_prepend(&pool->cold, &run->link);
    } else {
        list_prepend(&pool->hot, &run->link);
        /* A run that cannot stay must not push out all the others first. */
        (dirty > hot_limit() ? list_prepend : list_append)(&queue, &run->hot_link);
        STORE(hot_bytes, LOAD(hot_bytes) + dirty);
    }
}

/* Purges one batch of the oldest runs. They are on no list while the lock is dropped. */
static NOINLINE void purge_oldest(size_t keep)
{
    struct extent extents[BATCH_EXTENTS];
    struct purge_batch batch = PURGE_BATCH_IN(extents);
    struct list victims = {0};
    while (queue.first && LOAD(hot_bytes) > keep && !purge_batch_is_full(&batch)) {
        struct descriptor *run = oldest();
        hot_remove(run);
        earned_bytes -= min_size(earned_bytes, LOAD(run->dirty) / LOSE_SHARE);
        list_prepend(&victims, &run->link);
        purge_batch_add(&batch, descriptor_start(run), descriptor_size(run));
    }
    lock_release(&lock);
    purge_batch_run(&batch);
    for (struct link *link = victims.first; link; link = list_next(&victims, link))
        range_renew(CONTAINER_OF(link, struct descriptor, link));
    lock_acquire(&lock);
    for (struct descriptor *run; (run = descriptor_first(&victims));) {
        list_remove(&victims, &run->link);
        STORE(run->dirty, 0);
        run_file(run);
    }
}

static void keep_within(size_t limit)
{
    if (LOAD(hot_bytes) <= limit)
        return;
    size_t keep = limit - min_size(limit, TRIM_SLACK);
    while (LOAD(hot_bytes) > keep)
        purge_oldest(keep);
}

static struct descriptor *find_aligned(const struct list *list, size_t alignment)
{
    for (struct link *link = list->first; link; link = list_next(list, link)) {
        struct descriptor *run = CONTAINER_OF(link, struct descriptor, link);
        if (is_aligned((uintptr_t)descriptor_start(run), alignment))
            return run;
    }
    return NULL;
}

static struct descriptor *carve_for(struct pool *pool, size_t size, size_t alignment)
{
    if (!vm_would_grant(size + alignment))
        return NULL;
    size_t blocks = pool->bucket_blocks ? pool->bucket_blocks : pool->slot_size / BLOCK_SIZE;
    struct descriptor *run = space_carve(blocks, alignment);
    if (run) {
        run->pool = pool;
        pool->runs++;
    }
    return run;
}

/* Most pools never get far into their first bucket, and fill any further ones. */
static size_t expected_bytes(const struct descriptor *run, size_t size)
{
    return run->pool->bucket_blocks && run->pool->runs > 1 ? descriptor_size(run) : size;
}

/* Counts a run as in use, of which `bytes` are expected to be touched. */
static void run_use(struct descriptor *run, size_t bytes)
{
    bytes = max_size(align_up(bytes, SMALL_PAGE), LOAD(run->dirty));
    run->pages_used = (uint32_t)min_size(bytes / SMALL_PAGE, UINT32_MAX);
    used_bytes += run->pages_used * SMALL_PAGE;
    peak_bytes = max_size(peak_bytes, used_bytes);
    regretted_bytes -= regretted_bytes / FADE_SHARE;
    ticks++;
}

/* Before fresh pages are touched. Runs that have waited long are unlikely to be wanted soon, so
 * they do not get to raise the peak. */
static void make_way(size_t bytes)
{
    size_t limit = hot_limit();
    keep_within(limit - min_size(limit, bytes));
    while (LOAD(hot_bytes) > allowance() &&
           ticks - oldest()->emptied_at > RECENT_TICKS * options.hot_percent / 10)
        purge_oldest(LOAD(hot_bytes) - TRIM_SLACK);
}

struct descriptor *hot_queue_take(struct pool *pool, size_t size, size_t alignment)
{
    lock_acquire(&lock);
    struct descriptor *run = find_aligned(&pool->hot, alignment);
    if (run) {
        hot_remove(run);
    } else if ((run = find_aligned(&pool->cold, alignment))) {
        list_remove(&pool->cold, &run->link);
        earned_bytes = min_size(earned_bytes + expected_bytes(run, size) / EARN_SHARE, EARNED_MAX);
        if (ticks - run->emptied_at < RECENT_TICKS)
            regretted_bytes = min_size(regretted_bytes + size, ALLOWANCE_MAX);
    } else {
        run = carve_for(pool, size, alignment);
    }
    if (run) {
        STORE(run->site, pool->site);
        run_use(run, expected_bytes(run, size));
        if (LOAD(run->dirty) == 0)
            make_way(0);
    }
    lock_release(&lock);
    return run;
}

void hot_queue_put(struct descriptor *run)
{
    lock_acquire(&lock);
    used_bytes -= run->pages_used * SMALL_PAGE;
    /* A run that was purged on purpose is no cause for regret. */
    run->emptied_at = LOAD(run->dirty) ? ticks : ticks - RECENT_TICKS;
    run_file(run);
    keep_within(hot_limit());
    lock_release(&lock);
}

void hot_queue_make_way(size_t bytes)
{
    lock_acquire(&lock);
    make_way(bytes);
    lock_release(&lock);
}

bool hot_queue_trim(size_t keep)
{
    lock_acquire(&lock);
    bool any = LOAD(hot_bytes) > keep;
    keep_within(keep);
    lock_release(&lock);
    return any;
}

/* Files the empty runs of a pool anew, once it has a successor or is retired. */
static void refile(struct pool *pool)
{
    for (struct descriptor *run; (run = descriptor_first(&pool->hot));) {
        hot_remove(run);
        run_file(run);
    }
    for (struct descriptor *run; (run = descriptor_first(&pool->cold));) {
        list_remove(&pool->cold, &run->link);
        run_file(run);
    }
}

void pool_merge_into(struct pool *pool, struct pool *successor)
{
    lock_acquire(&lock);
    pool->successor = successor;
    refile(pool);
    lock_release(&lock);
}

void pool_retire(struct pool *pool)
{
    lock_acquire(&lock);
    pool->retired = true;
    pool->runs++; /* keeps the pool while its lists are emptied */
    refile(pool);
    if (--pool->runs == 0)
        meta_free(pool);
    lock_release(&lock);
}

size_t hot_queue_bytes(void)
{
    return LOAD(hot_bytes);
}

const struct list *hot_queue_runs(void)
{
    return &queue;
}

void hot_queue_locks(lock_action *action)
{
    action(&lock);
}
