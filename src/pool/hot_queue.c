#include "pool/hot_queue.h"

#include "os/clock.h"
#include "os/describe.h"

/* The margin above the peak: a base, and this share of what hot_percent allows. */
#define MARGIN_MIN MIB
#define MARGIN_SHARE 5

/* The least fall that a program is expected to come back from, and the most that haste adds to the
 * margin. */
#define FALL_MIN (32 * MIB)

/* A run that is wanted again this soon was purged in haste, and a share of it joins the margin. */
#define HASTE_MILLISECONDS 20
#define HASTE_SHARE 4

#define PAGES_MAX ((1U << 28) - 1)

static struct lock lock;
static struct list queue; /* oldest first */

static struct {
    /* Exact. Of the used bytes, the uncertain ones are in ranges that may be barely touched. */
    _Alignas(CACHE_LINE) _Atomic size_t hot;
    _Atomic size_t used, uncertain;

    /* Estimates, of which a race may lose an update. */
    _Atomic size_t peak, highest, refaulted, hasty;
    _Atomic uint32_t oldest_at;
} total;

DESCRIBE(VARIABLE("hot_bytes", total.hot))

ALWAYS_INLINE size_t count(_Atomic size_t *counter, size_t change)
{
    if (process_is_threaded())
        return TALLY(*counter, change) + change;
    STORE(*counter, LOAD(*counter) + change);
    return LOAD(*counter);
}

static void reduce(_Atomic size_t *estimate, size_t amount)
{
    STORE(*estimate, LOAD(*estimate) - min_size(LOAD(*estimate), amount));
}

static size_t hot_share(void)
{
    return hot_queue_used_bytes() / 100 * options.hot_percent;
}

size_t hot_queue_limit(size_t coming)
{
    if (!options.hot_percent)
        return 0;
    size_t used = LOAD(total.used);
    size_t room = LOAD(total.peak) - min_size(LOAD(total.peak), used + coming);
    return room + MARGIN_MIN + hot_share() / MARGIN_SHARE + LOAD(total.hasty);
}

static void hot_list_remove(struct descriptor *run)
{
    if (!run->hot.is_empty)
        return;
    run->hot.is_empty = false;
    list_remove(&run->pool->hot, &run->link);
    count(&total.hot, -LOAD(run->dirty));
}

void hot_queue_use(struct descriptor *run, size_t bytes)
{
    hot_list_remove(run);
    bytes = max_size(align_up(bytes, SMALL_PAGE), LOAD(run->dirty));
    run->hot.pages = min_size(bytes / SMALL_PAGE, PAGES_MAX) & PAGES_MAX;
    run->hot.is_reused = true;
    run->hot.is_certain = pool_has_buckets(run->pool) || LOAD(run->pool->is_dense);

    bytes = run->hot.pages * SMALL_PAGE;
    STORE(total.peak, max_size(LOAD(total.peak), count(&total.used, bytes)));
    STORE(total.highest, max_size(LOAD(total.highest), LOAD(total.peak)));
    if (!run->hot.is_certain)
        count(&total.uncertain, bytes);
}

void hot_queue_note_refault(const struct pool *pool, size_t bytes)
{
    STORE(total.refaulted, min_size(LOAD(total.refaulted) + bytes, LOAD(total.highest)));
    if (!pool_is_sparse(pool) && clock_milliseconds() - LOAD(pool->purged_at) <= HASTE_MILLISECONDS)
        STORE(total.hasty, min_size(LOAD(total.hasty) + bytes / HASTE_SHARE, FALL_MIN));
}

void hot_queue_end_use(struct descriptor *run)
{
    size_t bytes = run->hot.pages * SMALL_PAGE;
    if (!run->hot.is_certain)
        count(&total.uncertain, -bytes);
    size_t used = count(&total.used, -bytes);
    size_t fall_max = FALL_MIN + hot_share() + LOAD(total.refaulted);
    size_t peak = max_size(LOAD(total.peak), used + LOAD(run->dirty));
    if (!run->hot.is_certain && LOAD(run->dirty) > fall_max) /* it may have made no peak */
        peak -= LOAD(run->dirty);
    STORE(total.peak, min_size(peak, used + fall_max));
}

void hot_queue_add(struct descriptor *run)
{
    list_prepend(&run->pool->hot, &run->link);
    run->hot.is_empty = true;
    run->hot.emptied_at = clock_milliseconds();
    count(&total.hot, LOAD(run->dirty));

    /* A run that cannot stay must not push out all the others first. */
    bool cannot_stay = LOAD(run->dirty) > MARGIN_MIN && LOAD(run->dirty) > hot_queue_limit(0);
    if (run->hot.is_queued && !cannot_stay)
        return;
    lock_acquire(&lock);
    if (run->hot.is_queued)
        list_remove(&queue, &run->hot.link);
    if (!queue.first)
        STORE(total.oldest_at, run->hot.emptied_at);
    (cannot_stay ? list_prepend : list_append)(&queue, &run->hot.link);
    lock_release(&lock);
    run->hot.is_queued = true;
    run->hot.is_reused = false;
}

void hot_queue_remove(struct descriptor *run)
{
    hot_list_remove(run);
    if (!run->hot.is_queued)
        return;
    run->hot.is_queued = false;
    lock_acquire(&lock);
    list_remove(&queue, &run->hot.link);
    lock_release(&lock);
}

static bool has_expired(uint32_t emptied_at)
{
    return clock_milliseconds() - emptied_at >= HOT_MILLISECONDS;
}

bool hot_queue_may_have_expired(void)
{
    return LOAD(total.hot) && has_expired(LOAD(total.oldest_at));
}

static struct descriptor *oldest(void)
{
    return queue.first ? CONTAINER_OF(queue.first, struct descriptor, hot.link) : NULL;
}

/* Returns the oldest run with its pool and the queue locked, or NULL with neither. */
static struct descriptor *lock_oldest(void)
{
    for (struct lock *held = NULL;;) {
        lock_acquire(&lock);
        struct descriptor *run = oldest();
        struct lock *wanted = run ? pool_lock(run->pool) : NULL;
        if (run && wanted == held)
            return run;
        lock_release(&lock);
        if (held)
            lock_release(held);
        if (!run)
            return NULL;
        lock_acquire(held = wanted);
    }
}

enum fate { FATE_STAY, FATE_PASS, FATE_PURGE };

/* Deals with the oldest run, which is locked. */
static enum fate judge(struct descriptor *run, size_t keep)
{
    bool expired = run->hot.is_empty && has_expired(run->hot.emptied_at);
    if (run->hot.is_empty && !expired && !run->hot.is_reused && LOAD(total.hot) <= keep) {
        STORE(total.oldest_at, run->hot.emptied_at);
        return FATE_STAY;
    }
    list_remove(&queue, &run->hot.link);
    if (run->hot.is_empty && !expired && run->hot.is_reused) {
        run->hot.is_reused = false;
        list_append(&queue, &run->hot.link);
        return FATE_PASS;
    }
    run->hot.is_queued = false;
    if (!run->hot.is_empty)
        return FATE_PASS;
    hot_list_remove(run);
    STORE(run->pool->purged_at, clock_milliseconds());
    if (expired) {
        reduce(&total.peak, LOAD(run->dirty));
        reduce(&total.refaulted, LOAD(run->dirty));
        reduce(&total.hasty, LOAD(run->dirty));
    }
    return FATE_PURGE;
}

struct descriptor *hot_queue_next(size_t keep)
{
    for (struct descriptor *run; (run = lock_oldest());) {
        struct lock *held = pool_lock(run->pool);
        enum fate fate = judge(run, keep);
        lock_release(&lock);
        lock_release(held);
        if (fate != FATE_PASS)
            return fate == FATE_PURGE ? run : NULL;
    }
    return NULL;
}

size_t hot_queue_used_bytes(void)
{
    return LOAD(total.used) - min_size(LOAD(total.used), LOAD(total.uncertain));
}

size_t hot_queue_bytes(void)
{
    return LOAD(total.hot);
}

const struct list *hot_queue_runs(void)
{
    return &queue;
}

void hot_queue_locks(lock_action *action)
{
    action(&lock);
}
