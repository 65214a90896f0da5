#include "space/relay.h"

#include "space/span.h"

#include <string.h>

/* Each adds up to two mappings, and a survivor keeps it for as long as it lives. */
#define STRETCHES_MAX 1024

SPARSE static char *stretches[STRETCHES_MAX];
static size_t count;

enum vm_move_result relay_move(char *target, char *source)
{
    enum vm_move_result result = VM_IMMOVABLE;
    lock_acquire(&space_lock);
    /* The stretch is one mapping, so any page of it shows whether all can be written. */
    if (count < STRETCHES_MAX && vm_can_move(source, RELAY_SIZE) &&
        vm_populate_checked(source, vm_page_size)) {
        memset(source, 0,
               RELAY_SIZE); /* first, so that the target never holds another site's bytes */
        result = vm_move(target, source, RELAY_SIZE);
    }
    if (result == VM_MOVED)
        stretches[count++] = target;
    lock_release(&space_lock);
    return result;
}

void relay_rejoin(char *start, size_t size)
{
    bool any = false;
    for (size_t i = count; i-- > 0;) {
        if ((size_t)(stretches[i] - start) < size) {
            stretches[i] = stretches[--count];
            any = true;
        }
    }
    if (any)
        vm_renew(start, size);
}
