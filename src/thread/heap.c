#include "thread/heap.h"

#include "space/registry.h"
#include "thread/bin.h"

#include <pthread.h>

#define HEAPS_MAX ((UINT32_MAX - OWNER_HEAPS) / OWNER_UNIT)

_Thread_local struct thread this_thread __attribute__((tls_model("initial-exec")));
struct heap_settings heap_settings;

static struct lock lock;
static struct registry heaps;
static struct heap *idle_heaps;
static pthread_key_t ending_key;
static bool has_key;

/* Of threads without a heap. */
static _Atomic uint64_t small_requests, large_requests;

static struct heap *heap_numbered(uint32_t number)
{
    return registry_at(&heaps, number, sizeof(struct heap));
}

struct heap *heap_of_owner(uint32_t owner)
{
    return heap_numbered((owner - OWNER_HEAPS) / OWNER_UNIT);
}

static void heap_make_idle(struct heap *heap)
{
    lock_acquire(&lock);
    heap->next_idle = idle_heaps;
    idle_heaps = heap;
    lock_release(&lock);
}

/* Later destructors of the thread may still allocate, and do so without a heap. */
static void heap_end(void *heap)
{
    this_thread.heap = NULL;
    this_thread.fast_limit = this_thread.fast_owner = 0;
    this_thread.has_ended = true;
    bins_destroy(heap);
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
        heap->owner = OWNER_HEAPS + number * OWNER_UNIT;
    lock_release(&lock);
    return heap;
}

struct heap *heap_create(void)
{
    struct heap *heap = has_key && !this_thread.has_ended ? heap_take() : NULL;
    if (!heap)
        return NULL;
    if (!bins_create(heap)) {
        heap_make_idle(heap);
        return NULL;
    }
    heap_set_countdown(heap, INT64_MAX);
    this_thread.heap = heap;
    this_thread.fast_limit = heap_settings.divert_allocations ? 0 : SMALL_MAX + 1;
    this_thread.fast_owner = heap_settings.divert_frees ? 0 : heap->owner;
    pthread_setspecific(ending_key, heap); /* last, because it may allocate */
    return heap;
}

void heap_count_request(struct heap *heap, bool is_large)
{
    if (!heap) {
        TALLY(*(is_large ? &large_requests : &small_requests), 1);
        return;
    }
    _Atomic uint64_t *count = is_large ? &heap->large_requests : &heap->small_requests;
    STORE(*count, LOAD(*count) + 1);
}

void heap_set_countdown(struct heap *heap, int64_t requests)
{
    STORE(heap->small_requests,
          LOAD(heap->small_requests) + (uint64_t)requests - (uint64_t)LOAD(heap->countdown));
    STORE(heap->countdown, requests);
}

void heaps_count_requests(uint64_t *small, uint64_t *large)
{
    *small = LOAD(small_requests);
    *large = LOAD(large_requests);
    lock_acquire(&lock);
    for (uint32_t number = 0; number < LOAD(heaps.count); number++) {
        const struct heap *heap = heap_numbered(number);
        *small += LOAD(heap->small_requests) - (uint64_t)LOAD(heap->countdown);
        *large += LOAD(heap->large_requests);
    }
    lock_release(&lock);
}

void heaps_locks(lock_action *action)
{
    /* The list must stand still both while its heaps are locked and while they are unlocked. */
    if (action == lock_take)
        action(&lock);
    for (uint32_t number = 0; number < LOAD(heaps.count); number++)
        action(&heap_numbered(number)->lock);
    if (action != lock_take)
        action(&lock);
}
