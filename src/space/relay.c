#include "space/relay.h"

#include "space/span.h"

/* Each adds up to two mappings, and a survivor keeps it for as long as it lives. */
#define STRETCHES_MAX 1024

SPARSE static char *stretches[STRETCHES_MAX];
static size_t count;

enum vm_move_result relay_move(char *target, char *source)
{
    lock_acquire(&space_lock);
    enum vm_move_result result = count < STRETCHES_MAX && vm_can_move(source, RELAY_SIZE)
                                     ? vm_move(target, source, RELAY_SIZE)
                                     : VM_IMMOVABLE;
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
