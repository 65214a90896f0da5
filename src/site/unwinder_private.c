/* The libunwind that is linked in. scripts/build-libunwind sends its calls for memory and locks
 * here, so it makes no system call, never calls malloc, and needs nothing done at start-up. */
#include "site/unwinder.h"

#include "base/bits.h"

#include <libunwind.h>
#include <sys/mman.h>

/* A step needs one object for the procedure, and one for each saved state that is open at once.
 * Compilers nest those one or two deep. A step that runs out fails. */
#define OBJECT_MEMORY (8 * KIB)

struct free_object {
    struct free_object *next;
};

/* Under the unwinder's lock. No object outlives its step. */
SPARSE static char memory[OBJECT_MEMORY];
static size_t object_size, used;
static struct free_object *free_objects;

void unwinder_start(void)
{
}

/* libunwind does not free all its objects when a step fails. */
void unwinder_begin_step(void)
{
    used = 0;
    free_objects = NULL;
}

#define WRAP(name) __asm__("__wrap_" #name)

/* libunwind's own names begin with that of the processor. */
#define WRAP_EXPANDED(name) WRAP(name)
#define WRAP_OWN(name) WRAP_EXPANDED(UNW_PASTE(UNW_PASTE(_UI, UNW_TARGET), __##name))

void objects_add_kind(void *pool, size_t size, size_t reserve) WRAP_OWN(mempool_init);
void *objects_take(void *pool) WRAP_OWN(mempool_alloc);
void objects_give(void *pool, void *object) WRAP_OWN(mempool_free);

void objects_add_kind(void *pool, size_t size, size_t reserve)
{
    (void)pool, (void)reserve;
    object_size = max_size(object_size, align_up(size, _Alignof(max_align_t)));
}

void *objects_take(void *pool)
{
    (void)pool;
    struct free_object *object = free_objects;
    if (object) {
        free_objects = object->next;
        return object;
    }
    if (object_size > sizeof memory - used)
        return NULL;
    used += object_size;
    return memory + used - object_size;
}

void objects_give(void *pool, void *object)
{
    (void)pool;
    *(struct free_object *)object = (struct free_object){free_objects};
    free_objects = object;
}

static long return_zero(void)
{
    return 0;
}

static long return_failure(void)
{
    return (long)MAP_FAILED;
}

#define REPLACE(name, function) long wrap_##name(void) WRAP(name) __attribute__((alias(#function)))

/* Some versions call this part of the local mode although it was left out. */
long skip_validation(void) WRAP_EXPANDED(UNW_ARCH_OBJ(init_mem_validate))
    __attribute__((alias("return_zero")));

/* Our own lock covers each step. */
REPLACE(pthread_mutex_lock, return_zero);
REPLACE(pthread_mutex_unlock, return_zero);

/* For its cache of rules and for registered JIT code, neither of which is in use. */
REPLACE(calloc, return_zero);
REPLACE(free, return_zero);
REPLACE(mmap, return_failure);
REPLACE(munmap, return_failure);
REPLACE(syscall, return_failure);
