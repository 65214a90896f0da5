#include "space/dead.h"

#include "space/space.h"

struct interval {
    void *start, *end;
};

/* Applies `release` to the aligned granules that lie wholly in `dead` and touch `added`. The
 * others in `dead` were released when they died. */
static void release_granules(struct interval dead, struct interval added, size_t granule,
                             void (*release)(char *start, size_t size))
{
    uintptr_t start = max_size(align_up((uintptr_t)dead.start, granule),
                               align_down((uintptr_t)added.start, granule));
    uintptr_t end =
        min_size(align_down((uintptr_t)dead.end, granule), align_up((uintptr_t)added.end, granule));
    if (start < end)
        release((char *)start, end - start);
}

static void purge(char *start, size_t size)
{
    vm_purge(start, size);
}

static void release_metadata(struct interval dead, struct interval added)
{
    release_granules(dead, added, vm_page_size, purge);
    release_granules(dead, added, TABLE_SPAN, vm_renew);
    release_granules(dead, added, DIRECTORY_SPAN, vm_renew);
}

static struct interval blocks_of(struct descriptor *first, struct descriptor *end)
{
    return (struct interval){descriptor_start(first), descriptor_start(end)};
}

static struct interval remote_slots_of(struct descriptor *first, struct descriptor *end)
{
    return (struct interval){(void *)descriptor_remote_slots(first),
                             (void *)descriptor_remote_slots(end)};
}

/* Nothing else in a descriptor is read unless these say so. */
static void descriptor_clear(struct descriptor *descriptor)
{
    STORE(descriptor->kind, KIND_NONE);
    STORE(descriptor->back, 0);
    descriptor->blocks = 0;
}

static void runs_clear(struct descriptor *head, const struct descriptor *end)
{
    while (head < end) {
        struct descriptor *next = head + head->blocks;
        do
            descriptor_clear(head++);
        while (head < next && LOAD(head->back));
        head = next;
    }
}

static void span_mark(struct descriptor *descriptor, size_t blocks)
{
    descriptor->blocks = blocks;
    PUBLISH(descriptor->kind, KIND_DEAD);
}

void dead_add(struct descriptor *head, size_t blocks)
{
    struct descriptor *after = head + blocks;
    struct descriptor *first = head;
    struct descriptor *end = after;
    runs_clear(head, after);
    if (head > space.descriptors && descriptor_kind(head - 1) == KIND_DEAD) {
        first -= head[-1].blocks;
        descriptor_clear(head - 1);
    }
    if (descriptor_kind(after) == KIND_DEAD) {
        end += after->blocks;
        descriptor_clear(after);
    }
    span_mark(first, (size_t)(end - first));
    span_mark(end - 1, (size_t)(end - first));

    if (vm_page_size > BLOCK_SIZE) /* a page that neighbours shared may be free only now */
        release_granules(blocks_of(first, end), blocks_of(head, after), vm_page_size, purge);
    release_granules(blocks_of(first, end), blocks_of(head, after), TABLE_SPAN, vm_renew);
    release_granules(blocks_of(first, end), blocks_of(head, after), DIRECTORY_SPAN, vm_seal);
    release_metadata((struct interval){first + 1, end - 1}, (struct interval){head - 1, after + 1});
    if (process_is_threaded())
        release_metadata(remote_slots_of(first, end), remote_slots_of(head, after));
}
