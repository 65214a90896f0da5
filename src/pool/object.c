#include "pool/object.h"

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
};

static bool remember_head(struct descriptor *head, void *context)
{
    struct search *search = context;
    search->head = head;
    return descriptor_start(head) + descriptor_size(head) <= search->address;
}

enum object_state object_search(const void *address, struct object *object)
{
    enum object_state state = object_find_custom(address, object);
    if (state != OBJECT_FOREIGN)
        return state;

    /* Beyond the carved blocks lies the heap to be. */
    if (!space_contains(address) && (uintptr_t)address - (uintptr_t)space.base < space_mapped()) {
        *object = (struct object){0};
        return OBJECT_NEVER_ISSUED;
    }
    state = object_find(address, object);
    if (state != OBJECT_UNKNOWN)
        return state;

    struct search search = {.address = address};
    space_walk(remember_head, &search);
    object->head = search.head;
    state = object_find_in_run(address, object);
    if (state != OBJECT_UNKNOWN)
        return state;

    enum kind kind = descriptor_kind(search.head);
    *object = (struct object){.start = (char *)align_down((uintptr_t)address, MIN_ALIGNMENT)};
    if (kind == KIND_GAP)
        return OBJECT_FOREIGN;
    return kind == KIND_DEAD ? OBJECT_FREED : OBJECT_NEVER_ISSUED;
}
