#include "site/pools.h"

#include "pool/runs.h"
#include "space/meta.h"

struct provisional {
    struct pool *pool;
    struct provisional *next;
};

static struct pool *pool_in_class(const struct site *site, unsigned size_class)
{
    struct pool *pool = ACQUIRE(site->pools);
    while (pool && pool->size_class != size_class)
        pool = ACQUIRE(pool->next);
    return pool;
}

static bool site_lies_beyond(const struct site *site, const struct site *other)
{
    while (site && site != other)
        site = site->parent;
    return site != NULL;
}

/* Takes a pool off a site's list. A reader that is on it meanwhile only finds a pool that works. */
static void site_drop_pool(struct site *site, const struct pool *pool)
{
    _Atomic(struct pool *) *link = &site->pools;
    while (LOAD(*link) != pool)
        link = &LOAD(*link)->next;
    PUBLISH(*link, LOAD(pool->next));
}

static void inherit_provisional(struct site *site, struct pool *successor)
{
    for (struct site *open = site; open; open = open->parent) {
        for (struct provisional **link = &open->provisional; *link;) {
            struct provisional *entry = *link;
            struct site *full = site_numbered(entry->pool->site);
            if (entry->pool->size_class != successor->size_class ||
                entry->pool->slot_size != successor->slot_size ||
                entry->pool->alignment_bits != successor->alignment_bits || full == site ||
                !site_lies_beyond(full, site)) {
                link = &entry->next;
                continue;
            }
            site_drop_pool(full, entry->pool);
            pool_merge_into(entry->pool, successor);
            *link = entry->next;
            meta_free(entry);
        }
    }
}

static void note_provisional(struct site *open, struct pool *pool)
{
    struct provisional *entry = meta_allocate(sizeof *entry);
    if (entry) {
        *entry = (struct provisional){pool, open->provisional};
        open->provisional = entry;
    }
}

/* `open` is NULL unless the pool is provisional. */
static NOINLINE struct pool *add_pool(struct site *site, struct site *open, struct shape shape)
{
    lock_acquire(&sites_lock);
    struct pool *pool = pool_in_class(site, size_class(shape.size));
    if (!pool || !pool_fits(pool, shape)) {
        pool = pool_create(site->number, site->policy, shape, pool);
        if (pool) {
            STORE(pool->next, LOAD(site->pools));
            PUBLISH(site->pools, pool);
            if (open)
                note_provisional(open, pool);
            else if (!pool_has_buckets(pool))
                inherit_provisional(site, pool);
        }
    }
    lock_release(&sites_lock);
    return pool;
}

struct pool *site_pool(struct site *site, struct shape shape)
{
    struct pool *pool = pool_in_class(site, size_class(shape.size));
    return pool && pool_fits(pool, shape) ? pool : add_pool(site, NULL, shape);
}

struct pool *site_provisional_pool(struct site *open, struct site *full, struct shape shape)
{
    return add_pool(full, open, shape);
}
