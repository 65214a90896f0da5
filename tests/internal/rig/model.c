#include "model.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Objects start and end on multiples of a granule, so its bytes share one record. */
#define GRANULE 16
#define PAGE 4096
#define LARGEST_SMALL 32768

/* Keeps the collector from taking a record for a pointer. */
#define HIDING ((uint64_t)1 << 55)

#define LEVEL_BITS 12
#define FANOUT ((size_t)1 << LEVEL_BITS)

struct owner {
    uint64_t start : 62;  /* with HIDING set, or zero if there has been none */
    uint64_t is_live : 1; /* kept in the record of the object's first byte */
    uint64_t is_large : 1;
    uint32_t size; /* in granules: the class's limit if it is small, and the size if large */
    uint16_t site, thread;
};

/* A page that first belonged to a large object needs only one record. */
struct page {
    struct owner whole;
    _Atomic(void *) granules;
};

static enum reuse reuse;
static _Atomic(void *) root[FANOUT];
static _Atomic size_t reuses;

void model_start(enum reuse rule)
{
    reuse = rule;
}

size_t model_reuses(void)
{
    return atomic_load(&reuses);
}

static void *table_at(_Atomic(void *) *link, size_t size)
{
    void *table = atomic_load_explicit(link, memory_order_acquire);
    if (table)
        return table;
    void *fresh = calloc(1, size);
    if (!fresh)
        abort();
    if (atomic_compare_exchange_strong(link, &table, fresh))
        return fresh;
    free(fresh);
    return table;
}

/* The record for an address, and in `span` the number of bytes that share it. */
static struct owner *record_at(uintptr_t address, bool whole_page, size_t *span)
{
    size_t number = address / PAGE;
    _Atomic(void *) *middle = table_at(&root[number >> 2 * LEVEL_BITS], FANOUT * sizeof *middle);
    struct page *page = table_at(&middle[(number >> LEVEL_BITS) % FANOUT], FANOUT * sizeof *page);
    page += number % FANOUT;
    if (page->whole.start || (whole_page && !atomic_load(&page->granules))) {
        *span = PAGE - address % PAGE;
        return &page->whole;
    }
    struct owner *granules = table_at(&page->granules, PAGE / GRANULE * sizeof *granules);
    *span = GRANULE;
    return &granules[address % PAGE / GRANULE];
}

static struct owner *first_record(uintptr_t start)
{
    size_t span;
    return record_at(start, false, &span);
}

/* Classes go up in steps of 16 bytes to 128, and then in quarters of a power of two. */
static size_t class_limit(size_t size)
{
    size_t limit = GRANULE;
    for (size_t step = GRANULE; limit < size; limit += step)
        if (limit == 8 * step)
            step *= 2;
    return limit;
}

static struct owner owner_of(struct birth birth)
{
    size_t unit = birth.alignment > GRANULE ? birth.alignment : GRANULE;
    size_t padded = ((birth.size ? birth.size : 1) + unit - 1) / unit * unit;
    bool is_large = padded > LARGEST_SMALL || birth.alignment > LARGEST_SMALL / 2;
    size_t least_large = birth.size > LARGEST_SMALL ? birth.size : LARGEST_SMALL + 1;
    size_t size = is_large ? least_large + GRANULE - 1 : class_limit(padded);
    return (struct owner){
        .start = birth.start | HIDING,
        .is_large = is_large,
        .size = (uint32_t)(size / GRANULE),
        .site = birth.site,
        .thread = birth.thread,
    };
}

/* realloc gives a large object room up to the next power of two, and with it that class. */
static bool same_class(const struct owner *a, const struct owner *b)
{
    if (a->is_large && b->is_large)
        return a->size / 2 < b->size && b->size / 2 < a->size;
    return a->is_large == b->is_large && a->size == b->size;
}

static const char *compare(const struct owner *first, const struct owner *next)
{
    if (first->site != next->site)
        return "a byte passed to another site";
    if (first->start != next->start)
        return "a byte passed to another offset";
    if (!same_class(first, next))
        return "a byte passed to another size class";
    if (reuse == REUSE_BY_THREAD && first->thread != next->thread)
        return "a byte passed to another thread";
    return NULL;
}

static const char *claim(struct owner owner, size_t usable)
{
    uintptr_t start = owner.start & ~HIDING;
    uintptr_t end = start + usable;
    if ((start | end) % GRANULE || usable == 0)
        return "an object is not made of whole granules";
    size_t span;
    for (uintptr_t at = start; at < end; at += span) {
        bool whole_page = owner.is_large && at % PAGE == 0 && end - at >= PAGE;
        struct owner *record = record_at(at, whole_page, &span);
        const char *breach = record->start ? compare(record, &owner) : NULL;
        if (breach)
            return breach;
        if (record->is_live)
            return "a live object was handed out again";
        if (!record->start)
            *record = owner;
    }
    first_record(start)->is_live = true;
    return NULL;
}

static bool any_owned(uintptr_t start, size_t usable, bool is_large)
{
    size_t span;
    for (uintptr_t at = start; at < start + usable; at += span)
        if (record_at(at, is_large && at % PAGE == 0 && start + usable - at >= PAGE, &span)->start)
            return true;
    return false;
}

const char *model_add(struct birth birth)
{
    if (reuse == REUSE_FREELY)
        return NULL;
    struct owner owner = owner_of(birth);
    if (any_owned(birth.start, birth.usable, owner.is_large)) {
        atomic_fetch_add_explicit(&reuses, 1, memory_order_relaxed);
        if (reuse == REUSE_NEVER)
            return "a byte was used again";
    }
    return claim(owner, birth.usable);
}

void model_remove(uintptr_t start)
{
    if (reuse != REUSE_FREELY)
        first_record(start)->is_live = false;
}

const char *model_restore(uintptr_t start, size_t usable)
{
    return reuse == REUSE_FREELY ? NULL : claim(*first_record(start), usable);
}
