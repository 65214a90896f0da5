#include "thread/heap.h"

#include "base/needs.h"
#include "os/describe.h"
#include "pool/hot_queue.h"
#include "pool/once.h"
#include "rule/rule.h"
#include "space/meta.h"
#include "space/purge_queue.h"
#include "space/registry.h"
#include "thread/bin.h"
#include "thread/context_cache.h"

#include <pthread.h>

#define HEAPS_MAX ((UINT32_MAX - OWNER_HEAPS) / OWNER_UNIT)

/* A request counts as one against a heap's youth, and as one more for each unit of its size. */
#define YOUTH 448
#define YOUTH_UNIT 256

_Thread_local struct thread this_thread __attribute__((tls_model("initial-exec")));

static struct lock lock;
static struct registry heaps;
static _Atomic uint32_t heap_count; /* of those that have their owner */
static struct heap *idle_heaps;
static pthread_key_t ending_key;
static bool has_key;

/* Of threads without a heap. */
static _Atomic uint64_t small_requests, large_requests;

DESCRIBE(VARIABLE("heaps", heaps); VARIABLE("small_requests", small_requests);
         VARIABLE("large_requests", large_requests))

uint32_t heaps_count(void)
{
    return ACQUIRE(heap_count);
}

struct heap *heap_numbered(uint32_t number)
{
    return registry_at(&heaps, number, sizeof(struct heap));
}

struct heap *heap_of_owner(uint32_t owner)
{
    return heap_numbered((owner - OWNER_HEAPS) / OWNER_UNIT);
}

static void heap_set_has_thread(struct heap *heap, bool has_thread)
{
    lock_acquire(&heap->lock);
    heap->has_thread = has_thread;
    lock_release(&heap->lock);
}

static void heap_make_idle(struct heap *heap)
{
    heap_set_has_thread(heap, false);
    STORE(heap->seen_at, heap_requests(heap));
    STORE(heap->reclaimed_at, UINT64_MAX);
    lock_acquire(&lock);
    heap->next_idle = idle_heaps;
    idle_heaps = heap;
    lock_release(&lock);
}

/* Later destructors of the thread may still allocate, and do so without a heap. */
static void heap_end(void *heap)
{
    this_thread.heap = NULL;
    this_thread.fast_limit = this_thread.fast_owner = this_thread.rebuilt_limit = 0;
    this_thread.has_ended = true;
    bins_leave(heap);
    heap_make_idle(heap);
}

void heaps_start(void)
{
    has_key = pthread_key_create(&ending_key, heap_end) == 0;
}

static struct heap *heap_take(void)
{
    lock_acquire(&lock);
    struct heap *heap = idle_heaps;
    uint32_t number = LOAD(heaps.count);
    if (heap)
        idle_heaps = heap->next_idle;
    else if (number < HEAPS_MAX && (heap = registry_add(&heaps, sizeof *heap)))
        *heap = (struct heap){.owner = OWNER_HEAPS + number * OWNER_UNIT, .stop_at = UINT64_MAX};
    PUBLISH(heap_count, LOAD(heaps.count));
    lock_release(&lock);
    return heap;
}

ALWAYS_INLINE void thread_set_fast_limits(const struct heap *heap)
{
    bool is_closed = needs.every_allocation || heap_avoids_pools(heap);
    size_t limit = is_closed ? 0 : SMALL_MAX + 1 - needs.spare_bytes;
    bool is_rebuilt = needs.contexts || needs.spare_bytes;
    this_thread.fast_limit = is_rebuilt ? 0 : limit;
    this_thread.rebuilt_limit = is_rebuilt ? (uint16_t)limit : 0;
}

void heap_make_young(struct heap *heap, uint32_t sites_at_fork)
{
    bool needs_sites = rules_count() || needs.every_allocation;
    heap->youth = options.pools && !needs_sites ? YOUTH : 0;
    heap->sites_at_fork = sites_at_fork;
    thread_set_fast_limits(heap);
}

void heap_age(struct heap *heap, size_t size)
{
    heap->youth -= (uint16_t)min_size(heap->youth, 1 + size / YOUTH_UNIT);
    if (!heap->youth)
        thread_set_fast_limits(heap);
}

struct heap *heap_create(void)
{
    struct heap *heap = has_key && !this_thread.has_ended ? heap_take() : NULL;
    if (!heap)
        return NULL;
    heap_set_has_thread(heap, true);
    if (!cache_create(heap) || !bins_create(heap) ||
        (needs.contexts && !context_cache_create(heap))) {
        heap_make_idle(heap);
        return NULL;
    }
    heap_restart_countdown(heap);
    this_thread.heap = heap;
    if (heaps_count() == 1 && heap_requests(heap) == 0)
        heap_make_young(heap, 0);
    thread_set_fast_limits(heap);
    this_thread.fast_owner = needs.every_free ? 0 : heap->owner;
    pthread_setspecific(ending_key, heap); /* last, because it may allocate */
    return heap;
}

static uint64_t heap_countdown(const struct heap *heap)
{
    int64_t countdown = LOAD(heap->countdown);
    return countdown > 0 ? (uint64_t)countdown : 0;
}

uint64_t heap_requests(const struct heap *heap)
{
    return LOAD(heap->small_requests) - heap_countdown(heap) + LOAD(heap->large_requests);
}

static void heap_set_countdown(struct heap *heap, uint64_t most)
{
    uint64_t left = min_size(heap->stop_at - min_size(heap->stop_at, heap_requests(heap)), most);
    STORE(heap->small_requests, LOAD(heap->small_requests) + left - heap_countdown(heap));
    STORE(heap->countdown, (int64_t)left);
}

void heap_count_request(struct heap *heap, bool is_large)
{
    if (!heap) {
        TALLY(*(is_large ? &large_requests : &small_requests), 1);
        return;
    }
    _Atomic uint64_t *count = is_large ? &heap->large_requests : &heap->small_requests;
    STORE(*count, LOAD(*count) + 1);
    if (LOAD(heap->countdown) > 0) {
        STORE(heap->countdown, LOAD(heap->countdown) - 1);
        STORE(heap->small_requests, LOAD(heap->small_requests) - 1);
    }
}

bool heap_restart_countdown(struct heap *heap)
{
    heap_set_countdown(heap, REQUESTS_PER_LOOK);
    return LOAD(heap->countdown) > 0;
}

void heaps_count_requests(uint64_t *small, uint64_t *large)
{
    *small = LOAD(small_requests);
    *large = LOAD(large_requests);
    lock_acquire(&lock);
    for (uint32_t number = 0; number < LOAD(heaps.count); number++) {
        const struct heap *heap = heap_numbered(number);
        *small += LOAD(heap->small_requests) - heap_countdown(heap);
        *large += LOAD(heap->large_requests);
    }
    lock_release(&lock);
}

static void heaps_locks(lock_action *action)
{
    /* The list must stand still both while its heaps are locked and while they are unlocked. */
    if (action == lock_take)
        action(&lock);
    for (uint32_t number = 0; number < LOAD(heaps.count); number++)
        action(&heap_numbered(number)->lock);
    if (action != lock_take)
        action(&lock);
}

void allocator_locks(lock_action *action)
{
    heaps_locks(action);
    once_locks(action);
    pool_locks(action);
    hot_queue_locks(action);
    purge_queue_locks(action);
    space_locks(action);
    meta_locks(action);
}
