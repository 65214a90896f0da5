#include "space/targets.h"

static void clear_between(const char *start, const char *end)
{
    for (int is_live = 0; is_live < 2; is_live++) {
        uint64_t *first = target_word(space.targets[is_live], target_of(start));
        uint64_t *last = target_word(space.targets[is_live], target_of(end));
        vm_zero((char *)first, (size_t)(last + 1 - first) * sizeof *first);
    }
}

static bool clear_up_to_gap(struct descriptor *head, void *context)
{
    const char **start = context;
    if (descriptor_kind(head) == KIND_GAP) {
        clear_between(*start, descriptor_start(head));
        *start = descriptor_start(head + head->blocks);
    }
    return true;
}

void targets_clear(void)
{
    const char *start = space.base - space_small_bytes();
    if (LOAD(space.has_holes))
        space_walk(clear_up_to_gap, (void *)&start);
    if (start < space.base + LOAD(space.carved) || LOAD(space.has_holes))
        clear_between(start, space.base + LOAD(space.carved));
}
