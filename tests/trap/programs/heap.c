// What traps and what does not, and what that costs in memory and mappings.
#include "stale.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct slot {
    char *object;
    size_t size;
    int value;
};

static size_t random_size(unsigned *seed)
{
    static const size_t limits[] = {64, 64, 64, 512, 512, 2048, 2048, 9000, 40000};
    size_t limit = rand_r(seed) % 500 ? limits[(size_t)rand_r(seed) % COUNT(limits)] : 3 * MIB;
    return 1 + (size_t)rand_r(seed) % limit;
}

static char *make(unsigned *seed, size_t size)
{
    size_t alignment = (size_t)16 << rand_r(seed) % 10;
    char *object;
    switch (rand_r(seed) % 4) {
    case 0:
        CHECK((object = calloc(1, size)) && all_bytes_are(object, 0, size));
        return object;
    case 1:
        CHECK((object = memalign(alignment, size)) && (uintptr_t)object % alignment == 0);
        return object;
    default:
        return allocate_at((size_t)rand_r(seed) % 8, size);
    }
}

static void replace(struct slot *slot, unsigned *seed)
{
    char *old = hide_pointer(slot->object);
    size_t size = random_size(seed);
    CHECK(!old || all_bytes_are(old, slot->value, slot->size));
    if (old && rand_r(seed) % 4 == 0) {
        CHECK((slot->object = realloc(old, size)));
        CHECK(all_bytes_are(slot->object, slot->value, size < slot->size ? size : slot->size));
    } else {
        free(slot->object);
        slot->object = make(seed, size);
    }
    CHECK(!old || old == slot->object || (traps(old) && traps(old + slot->size - 1)));
    slot->size = malloc_usable_size(slot->object);
    slot->value = 1 + rand_r(seed) % 100;
    CHECK(slot->size >= size);
    memset(slot->object, slot->value, slot->size);
}

static void *shuffle(void *first_seed)
{
    struct slot slots[1500] = {0};
    unsigned seed = (unsigned)(uintptr_t)first_seed;
    for (size_t step = 0; step < case_number(0); step++) {
        replace(&slots[(size_t)rand_r(&seed) % COUNT(slots)], &seed);
        if (step % 5000 == 0)
            malloc_trim(0);
    }
    for (size_t i = 0; i < COUNT(slots); i++)
        CHECK(!slots[i].object || traps(freed(slots[i].object)));
    return NULL;
}

CASE(random_operations_on_two_threads)
{
    pthread_t other;
    CHECK(pthread_create(&other, NULL, shuffle, (void *)1) == 0);
    shuffle((void *)2);
    CHECK(pthread_join(other, NULL) == 0);
}

static size_t count_trapping(char **objects, size_t count, size_t stride)
{
    size_t trapping = 0;
    for (size_t i = 0; i < count; i += stride)
        trapping += traps(objects[i]);
    return trapping;
}

// The arguments are the number of objects, their size, and how far apart the ones tried lie.
CASE(free_every_other_object)
{
    size_t count = case_number(0);
    size_t size = case_number(1);
    char **objects = table_of(count);
    size_t before = physical_memory();
    for (size_t i = 0; i < count; i++)
        objects[i] = filled(size, (int)(i % 100));
    report("memory", physical_growth_since(before));
    for (size_t i = 0; i < count; i += 2)
        free(objects[i]);
    report("mappings", mapping_count());
    report("trapping", count_trapping(objects, count, case_number(2)));
    for (size_t i = 1; i < count; i += 2)
        CHECK(all_bytes_are(objects[i], (int)(i % 100), size));
}

// Whatever does not trap must at least share no byte with a later object.
CASE(write_through_what_does_not_trap)
{
    enum { OBJECTS = 4000 };
    char **objects = table_of(2 * OBJECTS);
    for (size_t i = 0; i < OBJECTS; i++)
        objects[i] = filled(48, 1);
    for (size_t i = 0; i < OBJECTS; i += 2)
        free(objects[i]);
    for (size_t i = OBJECTS; i < 2 * OBJECTS; i++)
        objects[i] = filled(48, 1);
    size_t open = 0;
    for (size_t i = 0; i < OBJECTS; i += 2) {
        if (!traps(objects[i])) {
            memset(objects[i], 2, 48);
            open++;
        }
    }
    report("open", open);
    report("mappings", mapping_count());
    for (size_t i = 1; i < 2 * OBJECTS; i += i < OBJECTS ? 2 : 1) {
        CHECK(all_bytes_are(objects[i], 1, 48));
        free(objects[i]);
    }
    report("traps_again", traps(freed(filled(48, 1))));
}

// The arguments are the number of objects and their size.
CASE(pass_through)
{
    char *first = freed(filled(case_number(1), 1));
    churn(case_number(0) / 10, case_number(1));
    size_t memory = physical_memory();
    size_t mappings = mapping_count();
    churn(case_number(0), case_number(1));
    report("memory", physical_growth_since(memory));
    report("mappings", mapping_count() + 10 - mappings);
    CHECK(traps(first));
}

CASE(free_most_of_a_large_heap)
{
    enum { OBJECTS = 60000, KEPT_ONE_IN = 509 };
    char **objects = table_of(OBJECTS);
    size_t before = physical_memory();
    for (size_t i = 0; i < OBJECTS; i++)
        objects[i] = filled(500, 1);
    report("full", physical_growth_since(before));
    for (size_t i = 0; i < OBJECTS; i++)
        if (i % KEPT_ONE_IN)
            free(objects[i]);
    malloc_trim(0);
    report("emptied", physical_growth_since(before));
    for (size_t i = 0; i < OBJECTS; i += 7)
        CHECK(i % KEPT_ONE_IN ? traps(objects[i]) : all_bytes_are(objects[i], 1, 500));
}

CASE(outrun_the_budget)
{
    char *first = freed(filled(48, 1));
    size_t served = 0;
    size_t trapping = 0;
    for (char *object; served < case_number(0) && (object = malloc(48)); served++)
        trapping += traps(freed(object));
    CHECK(served == case_number(0) || errno == ENOMEM);
    CHECK(traps(first));
    report("served", served);
    report("trapping", trapping);
}

CASE(lock_memory)
{
    char *early = filled(48, 1);
    if (mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) != 0)
        case_skip("mlockall is not allowed");
    CHECK(traps(freed(early)));
    for (size_t size = 16; size <= 2 * MIB; size *= 2)
        CHECK(traps(freed(filled(size, 1))));
}

CASE(meet_a_foreign_mapping)
{
    char *ahead = (char *)(((uintptr_t)filled(48, 1) + 16 * MIB) & ~(MIB - 1));
    CHECK(mmap(ahead, 5 * MIB, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == ahead);
    memset(ahead, 7, 5 * MIB);
    churn(10000, 48);
    char *last = freed(filled(MIB, 1));
    CHECK(last > ahead && traps(last) && all_bytes_are(ahead, 7, 5 * MIB));
}
