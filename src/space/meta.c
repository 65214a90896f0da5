#include "space/meta.h"

#include "base/size_class.h"
#include "os/vm.h"

#include <string.h>

/* Pieces are cut from slabs, one size to a slab. A slab starts with its header, at an aligned
 * address, so a piece needs none of its own. A piece too large to share gets a mapping, which
 * starts the same way. */
#define SLAB_SIZE (64 * KIB)
#define PIECE_MAX (16 * KIB)
#define ARENA_SIZE MIB

struct slab {
    _Alignas(CACHE_LINE) size_t piece_size;
    char *mapping; /* of a large piece */
    size_t mapping_size;
};

struct piece {
    struct piece *next;
};

struct shelf {
    struct piece *freed;
    char *next, *end;
};

static struct lock lock;
static struct shelf shelves[SMALL_CLASSES];
static char *arena_next, *arena_end;
static _Atomic size_t bytes_in_use;

static struct slab *slab_create(void)
{
    if (!arena_next || arena_next + SLAB_SIZE > arena_end) {
        char *arena = vm_map(ARENA_SIZE);
        if (!arena)
            return NULL;
        arena_next = (char *)align_up((uintptr_t)arena, SLAB_SIZE);
        arena_end = arena + ARENA_SIZE;
    }
    arena_next += SLAB_SIZE;
    return (struct slab *)(arena_next - SLAB_SIZE);
}

static void *shelf_take(struct shelf *shelf, size_t size)
{
    struct piece *piece = shelf->freed;
    if (piece) {
        shelf->freed = piece->next;
        return memset(piece, 0, size);
    }
    if ((size_t)(shelf->end - shelf->next) < size) {
        struct slab *slab = slab_create();
        if (!slab)
            return NULL;
        slab->piece_size = size;
        shelf->next = (char *)(slab + 1);
        shelf->end = (char *)slab + SLAB_SIZE;
    }
    shelf->next += size;
    return shelf->next - size;
}

static void *map_piece(size_t size)
{
    size_t mapping_size = align_up(size + sizeof(struct slab) + SLAB_SIZE, vm_page_size);
    char *mapping = vm_map(mapping_size);
    if (!mapping)
        return NULL;
    struct slab *slab = (struct slab *)align_up((uintptr_t)mapping, SLAB_SIZE);
    *slab = (struct slab){.piece_size = size, .mapping = mapping, .mapping_size = mapping_size};
    return slab + 1;
}

void *meta_allocate(size_t size)
{
    void *piece;
    if (size > PIECE_MAX) {
        piece = map_piece(size);
    } else {
        unsigned index = size_class(size);
        size = size_class_limit(index);
        lock_acquire(&lock);
        piece = shelf_take(&shelves[index], size);
        lock_release(&lock);
    }
    if (piece)
        TALLY(bytes_in_use, size);
    return piece;
}

void meta_free(void *pointer)
{
    if (!pointer)
        return;
    const struct slab *slab = (struct slab *)align_down((uintptr_t)pointer, SLAB_SIZE);
    TALLY(bytes_in_use, -slab->piece_size);
    if (slab->mapping) {
        vm_unmap(slab->mapping, slab->mapping_size);
        return;
    }
    struct shelf *shelf = &shelves[size_class(slab->piece_size)];
    struct piece *piece = pointer;
    lock_acquire(&lock);
    piece->next = shelf->freed;
    shelf->freed = piece;
    lock_release(&lock);
}

size_t meta_bytes(void)
{
    return LOAD(bytes_in_use);
}

void meta_locks(lock_action *action)
{
    action(&lock);
}
