#include "item.h"

#include "kept.h"
#include "kernel.h"
#include "os/options.h"

#include <string.h>

/* Contents are the first bytes, the last, and some in every page between. */
#define HEAD 32
#define STRIDE 1021

/* With the collector on, this share of the freed objects keeps a pointer for a while. */
#define KEPT_ONE_IN 61

static enum reuse rule;
static _Atomic size_t refused;
static _Atomic uint16_t threads;
static _Thread_local uint16_t thread_number;
static _Thread_local unsigned char last_stamp;

bool items_start(const char *settings)
{
    bool started = rig_start(settings);
    rule = options.policy == POLICY_SITE      ? REUSE_BY_SITE
           : options.policy == POLICY_CONTEXT ? REUSE_BY_THREAD
                                              : REUSE_NEVER;
    /* What the collector may do with memory to which the test keeps no pointer. */
    bool runs_short = options.address_budget || kernel.commit_limit || kernel.fail_count;
    model_start(!options.collect                ? rule
                : runs_short                    ? REUSE_FREELY
                : options.policy == POLICY_ONCE ? REUSE_BY_SITE
                                                : rule);
    return started;
}

size_t items_refused(void)
{
    return LOAD(refused);
}

static NOINLINE void *wrapper(struct wish wish)
{
    wish.site = 0;
    void *object = rig_allocate(wish);
    __asm__ volatile("" : "+r"(object));
    return object;
}

/* The text differs so that the compiler cannot fold two of these into one. */
#define STACK_SITE(name)                                                                           \
    static NOINLINE void *name(struct wish wish)                                                   \
    {                                                                                              \
        void *object = wrapper(wish);                                                              \
        __asm__ volatile("# " #name : "+r"(object));                                               \
        return object;                                                                             \
    }

STACK_SITE(site_1)
STACK_SITE(site_2)
STACK_SITE(site_3)
STACK_SITE(site_4)

static void *(*const stack_sites[STACK_SITES])(struct wish) = {site_1, site_2, site_3, site_4};

static size_t next_offset(size_t offset)
{
    return offset + (offset < HEAD ? 1 : STRIDE);
}

static unsigned char byte_at(const struct item *item, size_t offset)
{
    return (unsigned char)((item->stamp + offset) % 255 + 1);
}

static void fill(struct item *item)
{
    item->stamp = last_stamp += 37;
    for (size_t at = 0; at < item->size; at = next_offset(at))
        item->start[at] = byte_at(item, at);
    if (item->size)
        item->start[item->size - 1] = byte_at(item, item->size - 1);
}

static void check_byte(const struct item *item, size_t at)
{
    REQUIRE(item->start[at] == byte_at(item, at), "byte %zu of %zu at %p became %d", at, item->size,
            (void *)item->start, item->start[at]);
}

static void check_up_to(const struct item *item, size_t end)
{
    for (size_t at = 0; at < end && at < item->size; at = next_offset(at))
        check_byte(item, at);
    if (item->size && end >= item->size)
        check_byte(item, item->size - 1);
}

void item_check(const struct item *item)
{
    check_up_to(item, item->size);
}

static bool note_refusal(size_t size)
{
    REQUIRE(LOAD(kernel.injected) || LOAD(kernel.refused), "%zu bytes were refused for no reason",
            size);
    TALLY(refused, 1);
    return false;
}

static void enter(struct item *item, size_t size, size_t alignment, bool is_new)
{
    if (!thread_number)
        thread_number = TALLY(threads, 1) + 1;
    item->thread = is_new ? thread_number : item->thread;
    uintptr_t start = (uintptr_t)item->start;
    size_t usable = rig_usable_size(item->start);
    REQUIRE(usable >= size, "%zu bytes are usable of %zu", usable, size);
    struct birth birth = {start, size, alignment, usable, item->site, thread_number};
    const char *breach = is_new ? model_add(birth) : model_restore(start, usable);
    if (!breach && is_new && options.collect)
        breach = kept_check(birth, rule);
    REQUIRE(!breach, "%s: %zu bytes at %#lx for site %d", breach, size, start, item->site);
}

bool item_create(struct item *item, struct wish wish)
{
    unsigned char *start =
        wish.site <= STACK_SITES ? stack_sites[wish.site - 1](wish) : rig_allocate(wish);
    *item = (struct item){.start = start, .size = wish.size, .site = (uint16_t)wish.site};
    if (!start)
        return note_refusal(wish.size);
    REQUIRE(!wish.alignment || (uintptr_t)start % wish.alignment == 0, "%p is not aligned to %zu",
            (void *)start, wish.alignment);
    enter(item, wish.size, wish.alignment, true);
    REQUIRE(!wish.zero || !wish.size || (!start[0] && !memcmp(start, start + 1, wish.size - 1)),
            "%zu bytes at %p are not zero", wish.size, (void *)start);
    fill(item);
    return true;
}

bool item_resize(struct item *item, size_t size)
{
    item_check(item);
    model_remove((uintptr_t)item->start);
    unsigned char *start = rig_realloc(item->start, size);
    if (!start) {
        enter(item, item->size, 0, false);
        item_check(item);
        return note_refusal(size);
    }
    bool moved = start != item->start;
    item->start = start;
    enter(item, size, 0, moved);
    check_up_to(item, size);
    item->size = size;
    fill(item);
    return true;
}

void item_destroy(struct item *item)
{
    if (!item->start)
        return;
    item_check(item);
    model_remove((uintptr_t)item->start);
    static _Thread_local size_t frees;
    if (options.collect && ++frees % KEPT_ONE_IN == 0)
        kept_add(
            (struct birth){(uintptr_t)item->start, item->size, .site = item->site, item->thread},
            frees / KEPT_ONE_IN);
    rig_free(item->start);
    item->start = NULL;
}
