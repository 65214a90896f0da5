#include "space/purge_queue.h"

#include "base/needs.h"
#include "space/purge.h"
#include "space/relay.h"
#include "space/space.h"

#define EXTENTS 512

#define BATCH_BYTES_MIN (512 * KIB)

static struct lock lock;
SPARSE static struct pages page_extents[EXTENTS], run_extents[EXTENTS];
static struct purge_batch pages = PURGE_BATCH_IN(page_extents); /* everything that waits */
static struct purge_batch runs = PURGE_BATCH_IN(run_extents);   /* the whole runs among it */
static size_t waiting_bytes;

static void flush(void)
{
    purge_batch_run(&pages);
    for (size_t i = 0; i < runs.count; i++)
        space_mark_dead(descriptor_at(runs.extents[i].start), runs.extents[i].size / BLOCK_SIZE);
    pages.count = runs.count = waiting_bytes = 0;
}

static void add(char *start, size_t size, size_t resident)
{
    purge_batch_add(&pages, start, size);
    waiting_bytes += resident;
    if (waiting_bytes >= max_size(needs.purge_batch_bytes, BATCH_BYTES_MIN) ||
        purge_batch_is_full(&pages) || purge_batch_is_full(&runs))
        flush();
}

void purge_queue_add_pages(char *start, size_t size)
{
    lock_acquire(&lock);
    add(start, size, size);
    lock_release(&lock);
}

void purge_queue_add_run(struct descriptor *head)
{
    descriptor_release_policy_data(head);
    if (descriptor_is_small(head)) {
        space_mark_dead(head, 0);
        return;
    }
    size_t resident = max_size(LOAD(head->dirty), SMALL_PAGE);
    STORE(head->dirty, 0);
    lock_acquire(&lock);
    purge_batch_add(&runs, descriptor_start(head), descriptor_size(head));
    add(descriptor_start(head), descriptor_size(head), resident);
    lock_release(&lock);
}

enum vm_move_result purge_queue_give_pages(char *stretch)
{
    lock_acquire(&lock);
    char *source = purge_batch_take(&pages, RELAY_SIZE);
    enum vm_move_result result = source ? relay_move(stretch, source) : VM_IMMOVABLE;
    if (source && result != VM_MOVED)
        vm_purge(source, RELAY_SIZE);
    if (source) /* its runs still wait, with their descriptors and mappings */
        waiting_bytes -= min_size(waiting_bytes, RELAY_SIZE - RELAY_SIZE / 8);
    lock_release(&lock);
    return result;
}

bool purge_queue_flush(void)
{
    lock_acquire(&lock);
    bool any = pages.count > 0;
    flush();
    lock_release(&lock);
    return any;
}

void purge_queue_locks(lock_action *action)
{
    action(&lock);
}
