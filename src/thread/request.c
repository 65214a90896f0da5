#include "thread/request.h"

#include "os/options.h"
#include "pool/object.h"
#include "pool/range.h"
#include "pool/shared.h"
#include "site/pools.h"
#include "site/trial.h"
#include "thread/bin.h"
#include "thread/fast.h"

#include <string.h>

/* A pool's first objects share one-time buckets. Most pools never get further, and need no page. */
#define COLD_BYTES (2 * KIB)
#define COLD_UNIT MIN_ALIGNMENT

/* At a site with many sizes, only pools for more than this start with slots that fit exactly. */
#define FIT_MIN KIB

/* Up to this size, a site with many sizes has a pool of ranges for each power of two. */
#define COARSE_MAX (16 * MIB)

/* The least that one allocation adds to a bin's demand. */
#define DEMAND_MIN 256

/* A helper that starts a buffer with realloc(NULL) asks for its other sizes only by growing it. */
static void note_growth(struct site *site, const struct request *request)
{
    if (LOAD(site->has_many_sizes) || !site->call)
        return;
    const struct site *first = site;
    while (first->wrappers || first->callers)
        first = first->parent;
    if (first->call->address == cursor_above(request->frame).address)
        site_note_class(site, size_class(request->size));
}

void request_find_site(struct request *request)
{
    if (request->moving) {
        uint32_t number = object_site(request->moving);
        request->site = site_numbered(number ? number : SITE_OVERFLOW);
        note_growth(request->site, request);
        return;
    }
    struct site *root = request->root ? request->root : site_numbered(SITE_STACK);
    uint32_t key =
        LOAD(root->role) == ROLE_ROOT ? site_lookup(LOAD(root->through), request->frame) : 0;
    struct site *site = site_numbered(key >> STEP_WIDTH);
    unsigned index = size_class(request->size);
    while (!site_is_complete(site) || site_note_class(site, index)) {
        request->cursor = cursor_above(request->frame);
        site = site_resolve(root, &request->cursor);
        if (!site_is_complete(site) && !site_note_class(site, index))
            break;
    }
    request->site = site;
}

void request_finish(const struct request *request, const void *object)
{
    struct site *site = request->site;
    if (request->cursor.at.sp && site->call && LOAD(site->role) == ROLE_OPEN &&
        request->cursor.address == site->call->address)
        trial_observe(site->call, &request->cursor, object, request->size);
    /* A large object's site may lie beyond the call that is on trial. */
    for (; request->moving && site && site->call; site = site->parent)
        if (LOAD(site->role) == ROLE_OPEN)
            trial_note_move(site->call, request->moving->start, object, request->size);
}

/* Of a thread's own pool, which is known only to its bin. */
static struct pool *private_pool(struct heap *heap, struct bin *bin, const struct site *site,
                                 size_t size, size_t alignment)
{
    if (!bin->pool || !pool_fits(bin->pool, size, alignment)) {
        struct pool *pool =
            pool_create(site->number, size_class(size), pool_slot_size(size, bin->pool));
        if (!pool)
            return NULL;
        bin_set_pool(heap, bin, pool);
    }
    return bin->pool;
}

/* Counts an object against the first ones of its pool, and returns whether it is one of those. */
static bool shared_pool_is_cold(struct site *site, size_t size)
{
    _Atomic uint8_t *served = &site->one_time_units[size_class(size)];
    size_t units = LOAD(*served);
    if (units >= COLD_BYTES / COLD_UNIT || !options.pools)
        return false;
    STORE(*served, (uint8_t)min_size(units + size / COLD_UNIT, UINT8_MAX));
    return true;
}

static bool private_pool_is_cold(struct bin *bin, size_t size)
{
    if (bin->demand >= COLD_BYTES)
        return false;
    bin->demand += (uint32_t)min_size(size, COLD_BYTES);
    return true;
}

/* The pool for an object of a complete site, or NULL if it must get one-time memory. Sets `*bin`
 * if the thread has one for it. */
static struct pool *pool_for(struct heap *heap, struct site *site, size_t size, size_t alignment,
                             struct bin **bin)
{
    unsigned index = size_class(size);
    bool is_small = size <= SMALL_MAX;
    *bin = NULL;
    if (!heap_settings.private_pools && is_small && shared_pool_is_cold(site, size))
        return NULL;
    if (heap && (is_small || heap_settings.private_pools))
        *bin = bin_for_key(heap, site_key_of(site->number, 0) + index);
    if (heap_settings.private_pools)
        return *bin && !private_pool_is_cold(*bin, size)
                   ? private_pool(heap, *bin, site, size, alignment)
                   : NULL;

    if (*bin && (*bin)->pool && pool_fits((*bin)->pool, size, alignment))
        return (*bin)->pool;
    struct pool *pool = site_pool(site, index, size, alignment);
    if (*bin && pool)
        bin_set_pool(heap, *bin, pool);
    return pool;
}

/* Counts a request, and returns whether the thread should have buckets of its own for such. */
static bool bin_note_demand(struct bin *bin)
{
    if (bin_is_busy(bin))
        return true;
    bool alone = heap_settings.private_pools || !process_is_threaded();
    bin->demand += (uint32_t)(alone ? DEMAND_BUSY : max_size(bin->pool->slot_size, DEMAND_MIN));
    return alone;
}

static void *bin_serve(struct heap *heap, struct bin *bin, bool one_time)
{
    struct descriptor *bucket = bin_bucket(bin);
    if (bucket && descriptor_kind(bucket) == KIND_ONCE_BUCKET && bin_refill(heap, bin))
        return bin_take(bin);
    if (one_time)
        return !bin_bucket(bin) && bin_refill_once(heap, bin) ? bin_take(bin) : NULL;
    void *object = bin_take(bin);
    if (object || bin_refill(heap, bin))
        return object ? object : bin_take(bin);
    bins_release(heap); /* out of memory: crowded buckets will have to do */
    return NULL;
}

static void *serve_small(struct heap *heap, const struct request *request)
{
    struct site *site = request->site;
    size_t size = request_padded_size(request);
    bool grows = request->moving && size > request->moving->size;
    if (grows || (LOAD(site->has_many_sizes) && size <= FIT_MIN)) /* a close fit would not last */
        size = size_class_limit(size_class(size));

    struct bin *bin = NULL;
    struct pool *pool = NULL;
    if (site_is_complete(site))
        pool = pool_for(heap, site, size, max_size(request->alignment, 1), &bin);
    if (!pool)
        return once_allocate(site->number, size);

    /* The loader's frees must take the slow path, which notices when a module goes. */
    void *object = NULL;
    if (bin && !site->in_loader && bin_note_demand(bin))
        object = bin_serve(heap, bin, request->one_time);
    if (object)
        return object;
    return request->one_time ? once_allocate(site->number, size) : pool_allocate(pool);
}

/* The pool for a large object, or NULL if it must get one-time memory. */
static struct pool *range_pool(struct heap *heap, const struct request *request, size_t capacity)
{
    struct site *site = request->site;
    if (request->one_time)
        return NULL;
    if (!site_is_complete(site) && request->cursor.at.sp) {
        site = site_resolve_fully(site, request->cursor);
        if (site_is_complete(site) && site != request->site && !heap_settings.private_pools)
            return site_provisional_pool(request->site, site, size_class(capacity), capacity);
    }
    struct bin *bin;
    return site_is_complete(site) ? pool_for(heap, site, capacity, 1, &bin) : NULL;
}

static void *serve_range(struct heap *heap, const struct request *request, size_t capacity)
{
    struct pool *pool = range_pool(heap, request, capacity);
    size_t alignment = max_size(request->alignment, BLOCK_SIZE);
    void *object =
        pool ? range_allocate(pool, request->size, alignment, request->zero)
             : range_allocate_once(request->site->number, capacity, request->size, alignment);
    if (object && heap && descriptor_at(object)->range.was_cold)
        bins_note_growth(heap, request->size);
    return object;
}

static void *serve_large(struct heap *heap, const struct request *request)
{
    size_t size = max_size(request->size, SMALL_MAX + 1);
    /* Room to spare costs only addresses. It makes growing take linear time, and lets a site with
     * many sizes find a hot range more often. */
    bool grows = request->moving && size > request->moving->size;
    bool varies = LOAD(request->site->has_many_sizes) && !request->one_time && size <= COARSE_MAX;
    void *object = grows || varies ? serve_range(heap, request, power_of_two_above(size)) : NULL;
    return object ? object : serve_range(heap, request, size);
}

void *request_serve(struct heap *heap, const struct request *request)
{
    if (request_is_large(request))
        return serve_large(heap, request);
    void *object = serve_small(heap, request);
    return object && request->zero ? memset(object, 0, request->size) : object;
}
