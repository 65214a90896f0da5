#include "policy/nullify/stock.h"

#include "os/describe.h"
#include "os/vm.h"

#include <sys/single_threaded.h>

#define FRESH_STEP (256 * KIB)
#define PURGED_SIZE (64 * KIB)

/* Pieces go between a thread and the depot this many at a time. */
#define BATCH 64

/* Anyone may push. Popping by two at once could mistake a recycled piece for the old first one, so
 * that takes a flag; a thread that finds it set uses fresh memory instead. */
SPARSE static struct depot {
    _Atomic(struct piece *) first;
    _Atomic bool is_popping;
} depots[STOCK_KINDS];

static _Atomic size_t mapped_bytes;

DESCRIBE(VARIABLE("stock_bytes", mapped_bytes))

static void depot_push(struct depot *depot, struct piece *first, struct piece *last)
{
    struct piece *old = LOAD(depot->first);
    do
        STORE(last->next, old);
    while (!atomic_compare_exchange_weak(&depot->first, &old, first));
}

static struct piece *last_of(struct piece *first, size_t limit, size_t *count)
{
    struct piece *last = first;
    for (*count = 1; *count < limit && LOAD(last->next); ++*count)
        last = LOAD(last->next);
    return last;
}

static struct shelf depot_pop(struct depot *depot, size_t limit)
{
    struct shelf taken = {0};
    if (!LOAD(depot->first) || atomic_exchange(&depot->is_popping, true))
        return taken;
    taken.first = ACQUIRE(depot->first);
    while (taken.first) {
        struct piece *last = last_of(taken.first, limit, &taken.count);
        if (atomic_compare_exchange_weak(&depot->first, &taken.first, LOAD(last->next))) {
            STORE(last->next, NULL);
            break;
        }
    }
    PUBLISH(depot->is_popping, false);
    return taken;
}

static void *map(size_t size)
{
    void *memory = vm_map(size);
    if (memory)
        TALLY(mapped_bytes, size);
    return memory;
}

static void *take_fresh(struct stock *stock, size_t size)
{
    if (size >= PURGED_SIZE)
        return map(size);
    if (stock->fresh_size < size) {
        char *fresh = map(FRESH_STEP);
        if (!fresh)
            return NULL;
        stock->fresh = fresh;
        stock->fresh_size = FRESH_STEP;
    }
    stock->fresh_size -= size;
    stock->fresh += size;
    return stock->fresh - size;
}

static void *take(struct stock *stock, unsigned kind)
{
    struct shelf single = {0};
    struct shelf *shelf = kind < STOCK_CACHED_KINDS ? &stock->shelves[kind] : &single;
    if (UNLIKELY(!shelf->first))
        *shelf = depot_pop(&depots[kind], shelf == &single ? 1 : BATCH);
    struct piece *piece = shelf->first;
    if (UNLIKELY(!piece))
        return take_fresh(stock, stock_size(kind));
    shelf->first = LOAD(piece->next);
    shelf->count--;
    __builtin_prefetch(shelf->first ? shelf->first : piece);
    return piece;
}

static bool enter(struct stock *stock)
{
    if (UNLIKELY(LOAD(stock->is_busy)))
        return false;
    STORE(stock->is_busy, true);
    atomic_signal_fence(memory_order_seq_cst);
    return true;
}

static void leave(struct stock *stock)
{
    atomic_signal_fence(memory_order_seq_cst);
    STORE(stock->is_busy, false);
}

void *stock_take(struct stock *stock, unsigned kind)
{
    if (!enter(stock)) {
        struct piece *piece = depot_pop(&depots[kind], 1).first;
        return piece ? piece : map(stock_size(kind));
    }
    void *piece = take(stock, kind);
    leave(stock);
    return piece;
}

void stock_give_to_all(unsigned kind, void *piece)
{
    if (stock_size(kind) >= PURGED_SIZE)
        vm_purge((char *)piece + CACHE_LINE, stock_size(kind) - CACHE_LINE);
    depot_push(&depots[kind], piece, piece);
}

void stock_give(struct stock *stock, unsigned kind, void *memory)
{
    if (kind >= STOCK_CACHED_KINDS || !enter(stock)) {
        stock_give_to_all(kind, memory);
        return;
    }
    struct shelf *shelf = &stock->shelves[kind];
    if (UNLIKELY(shelf->count >= 2 * BATCH) && !__libc_single_threaded) {
        size_t count;
        struct piece *first = shelf->first, *last = last_of(first, BATCH, &count);
        *shelf = (struct shelf){LOAD(last->next), shelf->count - count};
        depot_push(&depots[kind], first, last);
    }
    struct piece *piece = memory;
    STORE(piece->next, shelf->first);
    *shelf = (struct shelf){piece, shelf->count + 1};
    leave(stock);
}

void stock_forked(void)
{
    for (unsigned kind = 0; kind < STOCK_KINDS; kind++)
        if (LOAD(depots[kind].is_popping))
            STORE(depots[kind].is_popping, false);
}

size_t stock_bytes(void)
{
    return LOAD(mapped_bytes);
}
