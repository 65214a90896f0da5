#include "policy/zero/zero.h"

#include "os/options.h"
#include "policy/policy.h"

#include <string.h>

/* From here on a purge is the better way, since it leaves untouched pages untouched. */
#define PURGE_MIN (4 * MIB)

static void scrub(const struct object *object, const struct frame *frame)
{
    (void)frame;
    /* A range may hold bytes from before its object shrank, or none after its pages moved. */
    bool is_range = descriptor_kind(object->head) == KIND_RANGE;
    size_t size = is_range ? LOAD(object->head->dirty) : object->size;
    if (size >= PURGE_MIN)
        vm_zero(object->start, size);
    else
        memset(object->start, 0, size);
}

void zero_policy_start(void)
{
    static const struct hooks hooks = {.freeing = scrub};
    if (!options.zero)
        return;
    policies_add(&hooks);
    heap_settings.divert_frees = true;
}
