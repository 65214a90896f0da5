#include "policy/nullify/slots.h"

_Static_assert(BITMAP_WORDS *WORD_BITS <= STOCK_SLOTS_MAX, "a table of any bucket is in stock");

struct extent slots_extent(const struct descriptor *head, uintptr_t address)
{
    uintptr_t start = (uintptr_t)descriptor_start(head);
    enum kind kind = descriptor_kind(head);
    if (kind == KIND_RANGE)
        return (struct extent){start, descriptor_size(head)};
    size_t size = *(const volatile uint16_t *)&head->slot_size;
    if ((kind != KIND_BUCKET && kind != KIND_ONCE_BUCKET) || size == 0)
        return (struct extent){0};
    return (struct extent){address - (address - start) % size, size};
}

bool slots_have_logged(uintptr_t location, uintptr_t pointer)
{
    const struct referrers *referrers = slots_referrers_of(pointer);
    return referrers && location < ENTRY_LOCATION_END &&
           referrers_contain(referrers, entry_of(location));
}

bool slots_add_table(struct descriptor *head, struct logger *logger)
{
    if (LOAD(head->policy_data))
        return true;
    /* The run may be losing its descriptor, and a table that came late would be there when the run
     * comes back. So it must have the right size even then. */
    size_t slots = *(const volatile uint16_t *)&head->slots;
    if (slots == 0 && descriptor_kind(head) != KIND_RANGE)
        return true;
    size_t size = sizeof(struct slot_table) + (slots + 1) * sizeof(struct referrers);
    unsigned kind = STOCK_SLOTS + (size - 1) / CACHE_LINE;
    struct slot_table *table = stock_take(&logger->stock, kind);
    if (!table)
        return false;
    STORE(table->stock_kind, kind);
    void *none = NULL;
    if (!atomic_compare_exchange_strong(&head->policy_data, &none, table))
        slots_release_table(table);
    return true;
}

void slots_release_table(void *table)
{
    stock_give_to_all(LOAD(((struct slot_table *)table)->stock_kind), table);
}
