#include "policy/zero/zero.h"

#include <string.h>

/* From here on a purge is the better way, since it leaves untouched pages untouched. */
#define PURGE_MIN (4 * MIB)

static void scrub(const struct object *object, const struct frame *frame)
{
    (void)frame;
    /* A range may hold bytes from before its object shrank, or none after its pages moved. */
    bool is_range = descriptor_kind(object->head) == KIND_RANGE;
    size_t size = is_range ? LOAD(object->head->dirty) : object->size;
    char *start = is_range ? descriptor_start(object->head) : object->start;
    if (size >= PURGE_MIN)
        vm_zero(start, size);
    else
        memset(start, 0, size);
}

const struct policy_part *zero_policy_start(void)
{
    static const struct policy_part part = {.hooks.freeing = scrub, .needs.every_free = true};
    return options.zero ? &part : NULL;
}
