#include "base/needs.h"

#include "base/bits.h"

struct needs needs;

void needs_add(const struct needs *more)
{
    needs.every_allocation |= more->every_allocation;
    needs.every_free |= more->every_free;
    needs.contexts |= more->contexts;
    needs.linked_ranges |= more->linked_ranges;
    needs.spare_bytes = max_size(needs.spare_bytes, more->spare_bytes);
    needs.purge_batch_bytes = max_size(needs.purge_batch_bytes, more->purge_batch_bytes);
    needs.mapped_heap |= more->mapped_heap;
    needs.collector |= more->collector;
    if (more->reclaim_addresses)
        needs.reclaim_addresses = more->reclaim_addresses;
    if (more->release_policy_data)
        needs.release_policy_data = more->release_policy_data;
}
