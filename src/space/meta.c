#include "space/meta.h"

#include "base/size_class.h"
#include "os/describe.h"
#include "os/vm.h"

#include <string.h>

/* Pieces are cut from slabs, in strips of one size. A slab starts with its header, at an aligned
 * address, which has the size for each unit of a strip, so a piece needs no header of its own. A
 * piece too large to share gets a mapping, which starts the same way. */
#define SLAB_SIZE (64 * KIB)
#define PIECE_MAX (16 * KIB)
#define ARENA_SIZE MIB

/* A size's first strip is short, so that a small process touches few pages. */
#define STRIP_UNIT ((size_t)256)
#define STRIP_MAX (4 * KIB)

struct slab {
    char *mapping; /* of a large piece */
    size_t mapping_size, piece_size;
    _Alignas(CACHE_LINE) uint8_t classes[SLAB_SIZE / STRIP_UNIT];
};

struct piece {
    struct piece *next;
};

struct shelf {
    struct piece *freed;
    char *next;
    uint16_t left, strip_size;
};

static struct lock lock;
static struct shelf shelves[SMALL_CLASSES];
static _Atomic size_t bytes_in_use;

DESCRIBE(VARIABLE("meta_bytes", bytes_in_use))

/* The first arena costs no system call and no page table. */
SPARSE static char first_arena[3 * SLAB_SIZE];
static char *arena_next = first_arena, *arena_end = first_arena + sizeof first_arena;
static struct slab *open_slab;

static struct slab *slab_of(const void *address)
{
    return (struct slab *)align_down((uintptr_t)address, SLAB_SIZE);
}

/* Makes sure that `size` bytes follow `arena_next` in the open slab. */
static bool make_room(size_t size)
{
    if (open_slab && arena_next + size <= (char *)open_slab + SLAB_SIZE)
        return true;
    char *start = (char *)align_up((uintptr_t)arena_next, SLAB_SIZE);
    if (start + SLAB_SIZE > arena_end) {
        char *arena = vm_map(ARENA_SIZE);
        if (!arena)
            return false;
        start = (char *)align_up((uintptr_t)arena, SLAB_SIZE);
        arena_end = arena + ARENA_SIZE;
    }
    open_slab = (struct slab *)start;
    arena_next = start + align_up(sizeof *open_slab, STRIP_UNIT);
    return true;
}

static bool shelf_add_strip(struct shelf *shelf, unsigned index)
{
    size_t size = size_class_limit(index);
    size_t pieces = max_size(min_size((size_t)2 * shelf->strip_size, STRIP_MAX) / size, 1);
    size_t strip_size = align_up(pieces * size, STRIP_UNIT);
    if (!make_room(strip_size))
        return false;
    memset(&open_slab->classes[(size_t)(arena_next - (char *)open_slab) / STRIP_UNIT], (int)index,
           strip_size / STRIP_UNIT);
    shelf->next = arena_next;
    shelf->left = shelf->strip_size = (uint16_t)strip_size;
    arena_next += strip_size;
    return true;
}

static void *shelf_take(unsigned index)
{
    struct shelf *shelf = &shelves[index];
    size_t size = size_class_limit(index);
    struct piece *piece = shelf->freed;
    if (piece) {
        shelf->freed = piece->next;
        return memset(piece, 0, size);
    }
    if (shelf->left < size && !shelf_add_strip(shelf, index))
        return NULL;
    shelf->left -= (uint16_t)size;
    shelf->next += size;
    /* It is zero already, but a read before the first write would cost a second page fault. */
    return size <= STRIP_MAX ? memset(shelf->next - size, 0, size) : shelf->next - size;
}

static void *map_piece(size_t size)
{
    size_t mapping_size = align_up(size + sizeof(struct slab) + SLAB_SIZE, vm_page_size);
    char *mapping = vm_map(mapping_size);
    if (!mapping)
        return NULL;
    struct slab *slab = slab_of(mapping + SLAB_SIZE - 1);
    *slab = (struct slab){.mapping = mapping, .mapping_size = mapping_size, .piece_size = size};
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
        piece = shelf_take(index);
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
    const struct slab *slab = slab_of(pointer);
    if (slab->mapping) {
        TALLY(bytes_in_use, -slab->piece_size);
        vm_unmap(slab->mapping, slab->mapping_size);
        return;
    }
    unsigned index = slab->classes[(uintptr_t)pointer % SLAB_SIZE / STRIP_UNIT];
    TALLY(bytes_in_use, -size_class_limit(index));
    struct shelf *shelf = &shelves[index];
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
