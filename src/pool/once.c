#include "pool/once.h"

#include "pool/bucket.h"
#include "pool/budget.h"
#include "pool/runs.h"
#include "space/meta.h"
#include "space/purge_queue.h"

#define SMALL_BUCKETS_FIRST 2

static struct lock lock;
static struct descriptor *shared_buckets[2][SMALL_CLASSES]; /* by whether they are compact */

static _Atomic uint16_t *slots_on_page(struct descriptor *bucket, size_t page)
{
    return &bucket[page / BLOCK_PAGES].once.page_slots[page % BLOCK_PAGES];
}

/* How many of the slots from `first` to `end` reach into a page. */
static size_t slots_touching(const struct descriptor *bucket, size_t page, size_t first, size_t end)
{
    size_t size = bucket->slot_size;
    first = max_size(first, page * SMALL_PAGE / size);
    end = min_size(end, ((page + 1) * SMALL_PAGE + size - 1) / size);
    return end - min_size(first, end);
}

/* Lowers a count, and returns whether that made it zero. */
ALWAYS_INLINE bool count_down(_Atomic uint16_t *count, size_t amount)
{
    if (process_is_threaded())
        return atomic_fetch_sub(count, (uint16_t)amount) == amount;
    STORE(*count, (uint16_t)(LOAD(*count) - amount));
    return LOAD(*count) == 0;
}

/* Drops a live page's or the allocator's hold. After that the bucket may be gone. */
static void bucket_drop(struct descriptor *bucket)
{
    if (!count_down(&bucket->once.pages, 1))
        return;
    meta_free(atomic_exchange(&bucket->slot_sites, NULL));
    purge_queue_add_run(bucket);
}

static NOINLINE void page_discard(struct descriptor *bucket, size_t page)
{
    if (!descriptor_is_small(bucket))
        purge_queue_add_pages(descriptor_start(bucket) + page * SMALL_PAGE, SMALL_PAGE);
    bucket_drop(bucket);
}

ALWAYS_INLINE void page_drop(struct descriptor *bucket, size_t page, size_t slots)
{
    if (UNLIKELY(count_down(slots_on_page(bucket, page), slots)))
        page_discard(bucket, page);
}

static struct descriptor *bucket_open(struct descriptor *bucket, uint32_t site, size_t slot_size,
                                      uint32_t *slot_sites)
{
    if (!bucket)
        return NULL;
    budget_charge(false, descriptor_size(bucket));
    bucket_format(bucket, slot_size);
    bucket->reciprocal = 0; /* the fast free accepts no offset */
    bucket->word_offset = 0;
    size_t pages = once_pages(bucket);
    for (size_t page = 0; page < pages; page++)
        STORE(*slots_on_page(bucket, page),
              (uint16_t)slots_touching(bucket, page, 0, bucket->slots));
    STORE(bucket->once.pages, (uint16_t)(pages + 1));
    bucket->bump_limit = bucket->slots;
    STORE(bucket->site, site);
    STORE(bucket->slot_sites, slot_sites);
    PUBLISH(bucket->kind, KIND_ONCE_BUCKET);
    return bucket;
}

struct descriptor *once_open(struct pool *pool, bool is_one_of_many)
{
    /* Any other pool's runs may have been used. */
    bool is_unused = pool->policy == POLICY_ONCE && !pool->withholds && !budget_is_spent(false);
    struct descriptor *run = is_one_of_many && is_unused
                                 ? pool_give_run(pool)
                                 : space_carve(pool->run_blocks, BLOCK_SIZE);
    return bucket_open(run, pool->site, pool->slot_size, NULL);
}

void once_close(struct descriptor *bucket)
{
    size_t bump = LOAD(bucket->bump);
    size_t pages = once_pages(bucket);
    for (size_t page = bump * bucket->slot_size / SMALL_PAGE; page < pages; page++) {
        size_t unused = slots_touching(bucket, page, bump, bucket->slots);
        if (unused)
            page_drop(bucket, page, unused);
    }
    bucket_drop(bucket);
}

/* A small process has few objects of each size, and should not need a page for them. */
static struct descriptor *open_shared(unsigned index, bool is_compact)
{
    static uint8_t opened[SMALL_CLASSES];
    size_t slot_size = size_class_limit(index);
    bool is_early = opened[index] < SMALL_BUCKETS_FIRST && slot_size <= SMALL_BLOCK_SLOT_MAX;
    opened[index] += is_early;
    struct descriptor *bucket = is_early || is_compact ? space_carve_small() : NULL;
    if (!bucket && !(bucket = space_carve(bucket_blocks_for(slot_size), BLOCK_SIZE)))
        return NULL;
    /* Arrays of one size lie together. */
    size_t slots = max_size(descriptor_size(bucket) / slot_size, SMALL_BLOCK_SIZE / MIN_ALIGNMENT);
    uint32_t *slot_sites = meta_allocate(slots * sizeof *slot_sites);
    if (slot_sites)
        return bucket_open(bucket, 0, slot_size, slot_sites);
    purge_queue_add_run(bucket);
    return NULL;
}

void *once_allocate(uint32_t site, size_t size, bool is_compact)
{
    unsigned index = size_class(size);
    char *object = NULL;
    lock_acquire(&lock);
    struct descriptor **current = &shared_buckets[is_compact][index];
    if (!*current)
        *current = open_shared(index, is_compact);
    struct descriptor *bucket = *current;
    if (bucket) {
        uint32_t slot = LOAD(bucket->bump);
        LOAD(bucket->slot_sites)[slot] = site;
        STORE(bucket->bump, (uint16_t)(slot + 1));
        object = descriptor_start(bucket) + (size_t)slot * bucket->slot_size;
        if (slot + 1 == bucket->slots) {
            *current = NULL;
            once_close(bucket);
        }
    }
    lock_release(&lock);
    return object;
}

bool once_free(struct descriptor *bucket, size_t slot)
{
    if (bitmap_test_and_set(bucket->free_slots, slot, process_is_threaded()))
        return false;
    size_t start = slot * bucket->slot_size;
    size_t last_page = (start + bucket->slot_size - 1) / SMALL_PAGE;
    for (size_t page = start / SMALL_PAGE; page <= last_page; page++)
        page_drop(bucket, page, 1);
    return true;
}

uint32_t once_site_of(const struct descriptor *bucket, size_t slot)
{
    const uint32_t *slot_sites = LOAD(bucket->slot_sites);
    return slot_sites ? slot_sites[slot] : LOAD(bucket->site);
}

size_t once_resident_bytes(const struct descriptor *bucket)
{
    if (descriptor_is_small(bucket))
        return SMALL_BLOCK_SIZE;
    size_t bytes = 0;
    for (size_t page = 0; page < bucket_bytes_below(bucket, LOAD(bucket->bump)) / SMALL_PAGE;
         page++)
        bytes += LOAD(*slots_on_page((struct descriptor *)bucket, page)) ? SMALL_PAGE : 0;
    return bytes;
}

void once_locks(lock_action *action)
{
    action(&lock);
}
