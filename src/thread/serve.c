#include "thread/serve.h"

#include "pool/object.h"
#include "pool/range.h"
#include "pool/shared.h"
#include "site/pools.h"
#include "thread/bin.h"
#include "thread/fast.h"
#include "thread/tidy.h"

#include <string.h>

/* A pool's first objects share one-time buckets. Most pools never get further, and need no run.
 * An object of a page or more would share nothing. */
#define ONE_TIME_DEMAND 8

/* At a site with many sizes, only pools for more than this start with slots that fit exactly. */
#define FIT_MIN KIB

/* Up to this size, a site with many sizes has a pool of ranges for each power of two. */
#define COARSE_MAX (16 * MIB)

/* A range is page-aligned if realloc is likely to move its pages: if it has grown to this size, or
 * starts beyond the other. */
#define GROWN_ALIGNED_MIN (256 * KIB)
#define ALIGNED_MIN (32 * MIB)

static struct shape range_shape(const struct request *request, size_t size)
{
    bool will_move = size >= (request_grows(request) ? GROWN_ALIGNED_MIN : ALIGNED_MIN);
    return (struct shape){size, max_size(request->alignment, will_move ? BLOCK_SIZE : 1)};
}

static struct shape tight_range_shape(const struct request *request)
{
    return range_shape(request, max_size(request->size, SMALL_MAX + 1));
}

/* Room to spare costs only addresses. It makes growing take linear time, and lets a site with many
 * sizes find a hot range more often. An object that shrinks must not find a fuller one. */
static struct shape best_range_shape(const struct request *request)
{
    struct shape tight = tight_range_shape(request);
    bool varies = LOAD(request->site->has_many_sizes) && !request->one_time && !request->moving &&
                  tight.size <= COARSE_MAX;
    return request_grows(request) || varies ? range_shape(request, power_of_two_above(tight.size))
                                            : tight;
}

static void *serve_parked_range(struct heap *heap, const struct request *request)
{
    struct shape shape = best_range_shape(request);
    struct bin *bin = bin_place(heap, bin_key(request->site->number, size_class(shape.size)));
    if (!heap_continue(heap) || !bin->pool || !pool_fits(bin->pool, shape))
        return NULL;
    struct descriptor *range = bin_take_range(heap, bin);
    if (!range)
        return NULL;
    heap_count_request(heap, true);
    return range_reuse(range, request->size, request->zero);
}

static bool request_may_use_pool(const struct request *request)
{
    return site_is_complete(request->site) && !request->avoids_pools;
}

void *request_serve_from_bin(struct heap *heap, const struct request *request,
                             struct cache_entry *entry)
{
    struct shape shape = request_shape(request);
    if (!request_may_use_pool(request))
        return NULL;
    if (shape_is_large(shape))
        return serve_parked_range(heap, request);
    struct bin *bin = bin_place(heap, bin_key(request->site->number, size_class(shape.size)));
    if (!heap_continue(heap) || !bin->may_refill || !pool_fits(bin->pool, shape))
        return NULL;
    struct descriptor *bucket = bin_refill(heap, bin);
    if (!bucket)
        return NULL;
    /* The fast path counts nothing for rules, so it gets only buckets that count by themselves. */
    if (entry && (!request->site->ruling || descriptor_kind(bucket) == KIND_ONCE_BUCKET))
        entry->bucket = bucket;
    void *object = fast_take(heap, bucket, shape);
    return object && request->zero ? memset(object, 0, request->size) : object;
}

/* Of a thread's own pool, which is known only to its bin. */
static struct pool *private_pool(struct heap *heap, struct bin *bin, const struct site *site,
                                 struct shape shape)
{
    if (!bin->pool || !pool_fits(bin->pool, shape)) {
        struct pool *pool = pool_create(site->number, site->policy, shape, bin->pool);
        if (!pool)
            return NULL;
        bin_set_pool(heap, bin, pool);
        heap->has_private_pools = true;
    }
    return bin->pool;
}

static uint8_t demand_of(size_t size)
{
    return (uint8_t)min_size(max_size(size / DEMAND_UNIT, 1), DEMAND_BUSY);
}

/* Each counts an object against the first ones of its pool, and returns whether it is one of those.
 */
static bool shared_pool_is_new(struct site *site, size_t size)
{
    _Atomic uint8_t *served = &site->one_time_units[size_class(size)];
    size_t units = LOAD(*served);
    if (units >= ONE_TIME_DEMAND || !options.pools)
        return false;
    STORE(*served, (uint8_t)(units + demand_of(size)));
    return true;
}

static bool private_pool_is_new(struct bin *bin, size_t size)
{
    if (bin->demand >= ONE_TIME_DEMAND)
        return false;
    bin->demand += demand_of(size);
    return true;
}

/* The pool for an object of a complete site, or NULL if it must get one-time memory. Sets `*bin`
 * if the thread has one for it. */
static struct pool *pool_for(struct heap *heap, struct site *site, struct shape shape,
                             struct bin **bin)
{
    bool is_private = policy_has_private_pools(site->policy);
    *bin = NULL;
    if (!is_private && shape.size < SMALL_PAGE && shared_pool_is_new(site, shape.size))
        return NULL;
    if (heap)
        *bin = bin_for_key(heap, bin_key(site->number, size_class(shape.size)));
    if (is_private)
        return *bin && !private_pool_is_new(*bin, shape.size)
                   ? private_pool(heap, *bin, site, shape)
                   : NULL;

    if (*bin && (*bin)->pool && pool_fits((*bin)->pool, shape) && !LOAD((*bin)->pool->successor))
        return (*bin)->pool;
    struct pool *pool = site_pool(site, shape);
    if (*bin && pool)
        bin_set_pool(heap, *bin, pool);
    return pool;
}

/* Counts a request, and returns whether the thread should have buckets of its own for such. */
static bool bin_note_demand(struct bin *bin)
{
    if (bin_is_busy(bin))
        return true;
    bool alone = policy_has_private_pools(bin->pool->policy) || !process_is_threaded();
    bin->demand += alone ? DEMAND_BUSY : demand_of(bin->pool->slot_size);
    return alone;
}

static void *bin_serve(struct heap *heap, struct bin *bin, bool one_time)
{
    struct descriptor *bucket = LOAD(bin->bucket);
    bool has_one_time = bucket && descriptor_kind(bucket) == KIND_ONCE_BUCKET;
    if (one_time && bucket && !has_one_time)
        return NULL;
    bucket = has_one_time ? bin_refill(heap, bin) : NULL;
    if (!bucket)
        bucket = one_time ? bin_refill_once(heap, bin) : bin_refill(heap, bin);
    bin->may_refill = bucket != NULL;
    if (bucket)
        return bucket_take_at_cursor(bucket, bucket->slot_size, NULL);
    bins_release(heap); /* out of memory: crowded buckets will have to do */
    return NULL;
}

/* Whether the slow paths must see what becomes of the site's objects. The loader's frees tell that
 * a module goes, and a trial needs to know where realloc moves an object. */
static bool site_is_watched(const struct site *site, const struct request *request)
{
    for (const struct site *node = site; request->moving && node->call; node = node->parent)
        if (LOAD(node->role) == ROLE_OPEN)
            return true;
    return site->in_loader;
}

static void *serve_small(struct heap *heap, const struct request *request)
{
    struct site *site = request->site;
    struct shape shape = request_shape(request);
    /* A close fit would not last. */
    if (request_grows(request) || (LOAD(site->has_many_sizes) && shape.size <= FIT_MIN))
        shape.size = size_class_limit(size_class(shape.size));

    struct bin *bin = NULL;
    struct pool *pool = request_may_use_pool(request) ? pool_for(heap, site, shape, &bin) : NULL;

    void *object = NULL;
    if (pool && bin && !site_is_watched(site, request) && bin_note_demand(bin))
        object = bin_serve(heap, bin, request->one_time);
    if (object)
        return object;
    if (!pool || request->one_time)
        return once_allocate(site->number, shape.size, request->avoids_pools);

    bool is_fresh = false;
    object = pool_allocate(pool, &is_fresh);
    if (is_fresh && heap)
        heap_note_growth(heap, max_size(shape.size, SMALL_BLOCK_SIZE));
    return object;
}

/* The pool for a large object, or NULL if it must get one-time memory. */
static struct pool *range_pool(struct heap *heap, const struct request *request,
                               struct shape capacity, struct bin **bin)
{
    struct site *site = request->site;
    if (request->one_time)
        return NULL;
    if (!site_is_complete(site) && site == request->walked) {
        site = site_resolve_fully(site, *request->cursor);
        if (site_is_complete(site) && site != request->site &&
            !policy_has_private_pools(site->policy))
            return site_provisional_pool(request->site, site, capacity);
    }
    return site_is_complete(site) ? pool_for(heap, site, capacity, bin) : NULL;
}

static void *serve_range(struct heap *heap, const struct request *request, struct shape capacity)
{
    struct bin *bin = NULL;
    struct pool *pool = range_pool(heap, request, capacity, &bin);
    struct descriptor *parked = pool && bin ? bin_take_range(heap, bin) : NULL;
    if (parked)
        return range_reuse(parked, request->size, request->zero);

    size_t brought = request_grows(request) ? request->moving->size : 0;
    void *object = pool ? range_allocate(pool, request->size, request->zero, brought)
                        : range_allocate_once(request->site->number, capacity, request->size);
    if (object && heap && descriptor_at(object)->range.was_cold)
        heap_note_growth(heap, request->size);
    return object;
}

static void *serve_large(struct heap *heap, const struct request *request)
{
    struct shape best = best_range_shape(request);
    struct shape tight = tight_range_shape(request);
    void *object = serve_range(heap, request, best);
    return object || best.size == tight.size ? object : serve_range(heap, request, tight);
}

void *request_serve(struct heap *heap, const struct request *request)
{
    if (shape_is_large(request_shape(request)))
        return serve_large(heap, request);
    void *object = serve_small(heap, request);
    return object && request->zero ? memset(object, 0, request->size) : object;
}
