#include "site/pools.h"

#include "pool/hot_queue.h"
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
                entry->pool->slot_size != successor->slot_size || full == site ||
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
static NOINLINE struct pool *add_pool(struct site *site, struct site *open, unsigned size_class,
                                      size_t size, size_t alignment)
{
    lock_acquire(&sites_lock);
    struct pool *pool = pool_in_class(site, size_class);
    if (!pool || !pool_fits(pool, size, alignment)) {
        const struct pool *outgrown = pool;
        pool = pool_create(site->number, size_class, pool_slot_size(size, outgrown));
        if (pool) {
            STORE(pool->next, LOAD(site->pools));
            PUBLISH(site->pools, pool);
            if (open)
                note_provisional(open, pool);
            else if (!pool->bucket_blocks)
                inherit_provisional(site, pool);
        }
    }
    lock_release(&sites_lock);
    return pool;
}

struct pool *site_pool(struct site *site, unsigned size_class, size_t size, size_t alignment)
{
    struct pool *pool = pool_in_class(site, size_class);
    if (pool && pool_fits(pool, size, alignment))
        return pool;
    return add_pool(site, NULL, size_class, size, alignment);
}

struct pool *site_provisional_pool(struct site *open, struct site *full, unsigned size_class,
                                   size_t size)
{
    return add_pool(full, open, size_class, size, MIN_ALIGNMENT);
}
