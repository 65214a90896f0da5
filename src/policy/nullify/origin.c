#include "policy/nullify/origin.h"

#include "os/vm.h"

#define ORIGINS 16384

/* Objects that are freed together come from few buckets, and one entry does for each. */
#define LOOK_BACK 4

struct origin {
    _Atomic uintptr_t start, end;
    _Atomic uint32_t site;
};

static struct origin *origins;
static _Atomic size_t origin_count;

void origins_start(void)
{
    origins = vm_map(ORIGINS * sizeof *origins);
}

static uint32_t look_back(uintptr_t address, size_t entries)
{
    size_t count = LOAD(origin_count);
    for (size_t age = 1; age <= min_size(count, entries); age++) {
        const struct origin *origin = &origins[(count - age) % ORIGINS];
        if (address < ACQUIRE(origin->end) && address >= LOAD(origin->start))
            return LOAD(origin->site);
    }
    return 0;
}

void origin_note(const struct object *object)
{
    struct descriptor *head = object->head;
    bool is_bucket = descriptor_kind(head) == KIND_ONCE_BUCKET;
    bool is_one_time = is_bucket || (descriptor_kind(head) == KIND_RANGE && !head->pool);
    if (!is_one_time || !origins || look_back((uintptr_t)object->start, LOOK_BACK))
        return;
    bool has_many_sites = is_bucket && LOAD(head->slot_sites);
    uintptr_t start = (uintptr_t)(has_many_sites ? object->start : descriptor_start(head));
    struct origin *origin = &origins[TALLY(origin_count, 1) % ORIGINS];
    STORE(origin->end, 0);
    STORE(origin->start, start);
    STORE(origin->site, object_site(object));
    PUBLISH(origin->end, start + (has_many_sites ? object->size : descriptor_size(head)));
}

uint32_t origin_find(const char *address)
{
    struct object object;
    object_search(address, &object);
    uint32_t site = object_site(&object);
    return site ? site : look_back((uintptr_t)address, ORIGINS);
}
