#include "pool/object.h"

#include "pool/pool.h"

struct descriptor object_custom_head = {.kind = KIND_CUSTOM};

enum object_state object_find_custom(const void *address, struct object *object)
{
    *object = (struct object){0};
    const struct custom_kind *custom = object_custom_head.custom;
    enum object_state state = custom ? custom->find(address, object) : OBJECT_FOREIGN;
    object->head = state == OBJECT_FOREIGN ? NULL : &object_custom_head;
    return state;
}

struct search {
    const char *address;
    struct descriptor *head;
    uint32_t cold_site;
};

static bool remember_head(struct descriptor *head, void *context)
{
    struct search *search = context;
    search->head = head;
    search->cold_site = descriptor_kind(head) == KIND_COLD ? head->pool->site : LOAD(head->site);
    return descriptor_start(head) + descriptor_size(head) <= search->address;
}

enum object_state object_search(const void *address, struct object *object)
{
    enum object_state state = object_find_custom(address, object);
    if (state != OBJECT_FOREIGN)
        return state;

    /* Beyond the carved blocks lies the heap to be. */
    if (space_has_in_store(address)) {
        *object = (struct object){0};
        return OBJECT_NEVER_ISSUED;
    }
    state = object_find(address, object);
    if (state != OBJECT_UNKNOWN)
        return state;

    struct object unknown = {.start = (char *)align_down((uintptr_t)address, MIN_ALIGNMENT)};
    if ((const char *)address < space.base) { /* a small block that has died */
        *object = unknown;
        return OBJECT_FREED;
    }
    struct search search = {.address = address};
    space_walk(remember_head, &search);
    object->head = search.head;
    state = object_find_in_run(address, object);
    if (state != OBJECT_UNKNOWN)
        return state;

    enum kind kind = descriptor_kind(search.head);
    *object = unknown;
    if (kind == KIND_COLD || kind == KIND_WITHHELD) {
        object->head = search.head;
        object->custom_site = search.cold_site;
    }
    if (kind == KIND_GAP)
        return OBJECT_FOREIGN;
    return kind == KIND_NONE ? OBJECT_NEVER_ISSUED : OBJECT_FREED;
}
