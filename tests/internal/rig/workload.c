#include "workload.h"

#include "base/bits.h"
#include "collect/collect.h"
#include "core/free.h"

#define SITES 12

/* A burst is long enough to fill buckets, but takes no more memory than this. */
#define BURST_ITEMS 600
#define BURST_BYTES MIB

size_t workload_choose(struct workload *workload, size_t bound)
{
    uint64_t value = 0;
    if (workload->script) {
        for (size_t rest = bound - 1; rest && workload->script < workload->script_end; rest >>= 8)
            value = value << 8 | *workload->script++;
        return value % bound;
    }
    value = workload->seed += 0x9e3779b97f4a7c15U;
    for (int round = 0; round < 2; round++)
        value = (value ^ value >> 32) * 0xd6e8feb86659fd93U;
    return (value >> 32) % bound;
}

/* Mostly one of two sizes that the site keeps to, so that its pools get busy. */
static size_t choose_size(struct workload *workload, size_t site)
{
    static const size_t usual[] = {16, 48, 200, 1000, 1100, 3000, 4096, 9000, 20000, 32768, 70000};
    size_t kind = workload_choose(workload, 256);
    if (kind < 176)
        return usual[(site / 2 + kind % 2 * 5) % COUNT_OF(usual)];
    if (kind < 192) /* around a power of two, where classes and kinds of run meet */
        return ((size_t)1 << workload_choose(workload, 19)) + workload_choose(workload, 3) - 1;
    size_t most = kind < 224 ? 512 : kind < 244 ? 40 * KIB : kind < 255 ? 600 * KIB : 5 * MIB;
    return workload_choose(workload, most);
}

static struct wish choose_wish(struct workload *workload)
{
    struct wish wish = {.site = 1 + workload_choose(workload, SITES)};
    wish.size = choose_size(workload, wish.site);
    size_t kind = workload_choose(workload, 16);
    wish.zero = kind >= 12;
    if (kind == 11 || kind == 12)
        wish.alignment = (size_t)1 << workload_choose(workload, 19);
    return wish;
}

static struct item *item_at(struct workload *workload, size_t index)
{
    return &workload->items[index % WORKLOAD_ITEMS];
}

static void create_many(struct workload *workload, size_t first, size_t count)
{
    struct wish wish = choose_wish(workload);
    count = min_size(count, BURST_BYTES / (wish.size + wish.alignment + 1) + 1);
    for (size_t i = first; i < first + count; i++) {
        item_destroy(item_at(workload, i));
        item_create(item_at(workload, i), wish);
    }
}

/* Leaves the buckets of a burst empty, nearly empty, half full or crowded. */
static void destroy_many(struct workload *workload, size_t first, size_t count)
{
    static const size_t strides[] = {1, 1, 2, 7, 40};
    size_t stride = strides[workload_choose(workload, COUNT_OF(strides))];
    for (size_t i = first; i < first + count; i += stride)
        item_destroy(item_at(workload, i));
}

static void grow(struct item *item, size_t times)
{
    while (times-- && item->size < 2 * MIB)
        item_resize(item, item->size + item->size / 2 + 1);
}

void workload_step(struct workload *workload)
{
    size_t kind = workload_choose(workload, 128);
    size_t index = workload_choose(workload, WORKLOAD_ITEMS);
    struct item *item = item_at(workload, index);
    if (kind < 8)
        create_many(workload, index, workload_choose(workload, BURST_ITEMS));
    else if (kind < 16)
        destroy_many(workload, index, workload_choose(workload, BURST_ITEMS));
    else if (kind < 17)
        core_trim(workload_choose(workload, 2) * 256 * KIB);
    else if (kind < 18 && needs.collector)
        collect_now();
    else if (kind < 60 || !item->start)
        create_many(workload, index, 1);
    else if (kind < 76)
        item_resize(item, max_size(choose_size(workload, item->site), 1));
    else if (kind < 82)
        grow(item, workload_choose(workload, 16));
    else
        item_destroy(item);
}

size_t workload_live_items(const struct workload *workload)
{
    size_t count = 0;
    for (size_t i = 0; i < WORKLOAD_ITEMS; i++)
        count += workload->items[i].start != NULL;
    return count;
}

void workload_clear(struct workload *workload)
{
    for (size_t i = 0; i < WORKLOAD_ITEMS; i++)
        item_destroy(&workload->items[i]);
}
