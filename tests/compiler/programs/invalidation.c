// Pointers that must be invalidated. Each case fails in a build without -fcling=nullify.
#include "cases.h"
#include "outside.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

char *global;
__thread char *thread_local_pointer;

static void *new_object(size_t size)
{
    void *object = hide_pointer(malloc(size));
    CHECK(object);
    return object;
}

static void check_all_invalidated(void *locations, size_t count)
{
    for (size_t index = 0; index < count; index++)
        CHECK(is_invalidated((char **)locations + index));
}

CASE(on_the_heap_the_stack_and_in_globals)
{
    char *object = new_object(40), *local = object, **on_heap = new_object(8);
    *on_heap = global = thread_local_pointer = object;
    uintptr_t address = word_at(&local);
    CHECK(!is_invalidated(&local));
    free(object);
    CHECK(is_invalidated(&local) && word_at(&local) << 9 == address << 9);
    CHECK(is_invalidated(on_heap) && is_invalidated(&global));
    CHECK(is_invalidated(&thread_local_pointer));
}

CASE(interior_and_past_the_end_in_every_size)
{
    for (size_t size = 1; size < 40 * MIB; size += size / 3 + 1) {
        for (int round = 0; round < 40; round++) {
            char *object = new_object(size);
            char *places[] = {object, object + size / 2, object + size - 1, object + size};
            hide_pointer(places);
            free(object);
            check_all_invalidated(places, COUNT(places));
        }
    }
}

CASE(from_every_allocation_function)
{
    void *objects[] = {calloc(8, 8),       aligned_alloc(64, 64), aligned_alloc(MIB, MIB),
                       realloc(NULL, 100), valloc(4096),          reallocarray(NULL, 3, 16)};
    hide_pointer(objects);
    for (size_t index = 0; index < COUNT(objects); index++)
        free(objects[index]);
    check_all_invalidated(objects, COUNT(objects));
}

CASE(by_a_realloc_only_when_it_moves)
{
    char *object = new_object(1);
    int moves = 0, stays = 0;
    for (size_t size = 2; size < 64 * MIB; size += size / 5 + 1) {
        global = object;
        uintptr_t old = word_at(&global);
        object = realloc(object, size);
        bool has_moved = word_at(&object) != old;
        CHECK(object && !is_invalidated(&object) && is_invalidated(&global) == has_moved);
        has_moved ? moves++ : stays++;
    }
    CHECK(moves > 0 && stays > 0);
    global = object;
    CHECK(realloc(object, hide_size(0)) == NULL && is_invalidated(&global));
}

CASE(not_served_from_a_copy_in_a_register)
{
    global = new_object(16);
    free(global);
    CHECK((intptr_t)global < 0);
}

CASE(in_more_places_than_a_log_holds)
{
    enum { PLACES = 20000, STRIDE = 17 };
    char **places = new_object(sizeof(char *) * PLACES * STRIDE), *object = new_object(24);
    for (size_t index = 0; index < PLACES; index++)
        places[index * STRIDE] = object + index % 24;
    free(object);
    for (size_t index = 0; index < PLACES; index++)
        CHECK(is_invalidated(&places[index * STRIDE]));
}

CASE(at_an_unaligned_location)
{
    struct __attribute__((packed)) {
        char padding[61];
        char *pointer;
    } *holder = aligned_alloc(64, 128);
    char *object = new_object(8);
    holder->pointer = object;
    hide_pointer(holder);
    free(object);
    CHECK(is_invalidated((char *)holder + 61));
}

CASE(in_memory_that_the_program_mapped)
{
    char **page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = new_object(8);
    free(*page);
    CHECK(is_invalidated(page));
}

OPAQUE void fill(char **places, char *object, size_t count)
{
    for (size_t index = 0; index < count; index++)
        places[index] = object + index;
}

OPAQUE void copy(char **restrict to, char **restrict from, size_t count)
{
    for (size_t index = 0; index < count; index++)
        to[index] = from[index];
}

#ifdef __x86_64__
#define WITH_MASKS __attribute__((target("avx2")))
#define HAS_MASKS __builtin_cpu_supports("avx2")
#else
#define WITH_MASKS
#define HAS_MASKS true
#endif

WITH_MASKS OPAQUE void fill_chosen(char **restrict places, char *object,
                                   const long *restrict chosen, size_t count)
{
    for (size_t index = 0; index < count; index++)
        if (chosen[index])
            places[index] = object;
}

CASE(stored_by_vectorised_loops)
{
    char *first[67], *second[67], *object = new_object(COUNT(first));
    fill(first, object, hide_size(COUNT(first)));
    copy(second, first, hide_size(COUNT(first)));
    free(object);
    check_all_invalidated(first, COUNT(first));
    check_all_invalidated(second, COUNT(second));
}

CASE(stored_under_a_vector_mask)
{
    if (!HAS_MASKS)
        case_skip("the processor lacks AVX2");
    char *places[67] = {0}, *object = new_object(8);
    long chosen[COUNT(places)];
    for (size_t index = 0; index < COUNT(places); index++)
        chosen[index] = index % 3 == 0;
    fill_chosen(places, object, chosen, hide_size(COUNT(places)));
    free(object);
    for (size_t index = 0; index < COUNT(places); index++)
        CHECK(is_invalidated(&places[index]) == chosen[index]);
}

CASE(stored_atomically)
{
    static _Atomic(char *) atomics[4];
    static char *plain[4];
    char *object = new_object(8), *expected = NULL;
    atomic_store(&atomics[0], object);
    atomic_exchange(&atomics[1], object);
    CHECK(atomic_compare_exchange_strong(&atomics[2], &expected, object));
    atomic_store(&atomics[3], atomic_load(&atomics[0]));
    __atomic_store_n(&plain[0], object, __ATOMIC_RELEASE);
    __atomic_store(&plain[1], &object, __ATOMIC_RELAXED);
    CHECK(__sync_bool_compare_and_swap(&plain[2], NULL, object));
    CHECK(__sync_lock_test_and_set(&plain[3], object) == NULL);
    free(object);
    check_all_invalidated(atomics, COUNT(atomics));
    check_all_invalidated(plain, COUNT(plain));
}

CASE(where_a_later_exchange_failed)
{
    static _Atomic(char *) location;
    char *object = new_object(8), *expected = NULL;
    atomic_store(&location, object);
    CHECK(!atomic_compare_exchange_strong(&location, &expected, new_object(8)));
    free(object);
    CHECK(is_invalidated(&location));
}

struct record {
    long number;
    char *name;
    union {
        char *pointers[2];
        double numbers[2];
    };
};

OPAQUE void assign(struct record *to, const struct record *from)
{
    *to = *from;
}

// The first copy's source is still waiting to be logged, and later ones are in a hash table.
CASE(in_copies_of_a_structure)
{
    static struct record records[40000];
    char *object = records[0].name = new_object(8);
    records[0].pointers[1] = object + 1;
    for (size_t index = 1; index < COUNT(records); index++)
        assign(&records[index], &records[index / 2]);
    free(object);
    for (size_t index = 0; index < COUNT(records); index++)
        CHECK(is_invalidated(&records[index].name) && is_invalidated(&records[index].pointers[1]));
}

OPAQUE void set_name(struct record *record, char *name)
{
    record->name = name;
}

// Stores and copies wait in a queue before they are logged. The longer pauses between frees fill it
// many times, and the few objects that get most pointers have logs that are pruned.
CASE(exactly_those_of_the_object_in_any_order_of_stores_copies_and_frees)
{
    enum { RECORDS = 4000, OBJECTS = 64, NONE = OBJECTS };
    static char *objects[OBJECTS];
    static size_t sizes[OBJECTS], targets[RECORDS];
    struct record *records = hide_pointer(calloc(RECORDS, sizeof *records));
    for (size_t index = 0; index < RECORDS; index++)
        targets[index] = NONE;
    for (size_t index = 0; index < OBJECTS; index++)
        objects[index] = new_object(sizes[index] = (size_t)8 << index % 18);

    unsigned seed = 1;
    for (int round = 0; round < 400; round++) {
        for (int steps = 1 << rand_r(&seed) % 15; steps > 0; steps--) {
            size_t to = rand_r(&seed) % (steps % 2 ? RECORDS : 8), from = rand_r(&seed) % RECORDS;
            if (rand_r(&seed) % 2) {
                assign(&records[to], &records[from]);
                targets[to] = targets[from];
            } else {
                size_t target = targets[to] = rand_r(&seed) % (steps % 3 ? OBJECTS : 2);
                set_name(&records[to], objects[target] + rand_r(&seed) % sizes[target]);
            }
        }
        size_t freed = rand_r(&seed) % (round % 4 ? OBJECTS : 2);
        free(objects[freed]);
        for (size_t index = 0; index < RECORDS; index++) {
            if (targets[index] != NONE)
                CHECK(is_invalidated(&records[index].name) == (targets[index] == freed));
            if (targets[index] == freed)
                targets[index] = NONE;
        }
        objects[freed] = new_object(sizes[freed]);
    }
}

CASE(where_the_same_pointer_was_copied_from_a_place_without_a_record)
{
    static struct record recorded, unrecorded;
    char *object = new_object(8);
    set_name(&recorded, object);
    memcpy(&unrecorded, &recorded, hide_size(sizeof recorded));
    assign(&recorded, &unrecorded);
    free(object);
    CHECK(is_invalidated(&recorded.name));
}

OPAQUE void assign_through_local(struct record *to, char *object, size_t index)
{
    struct record local = {0};
    local.pointers[index] = object;
    *to = local;
}

CASE(in_a_copy_of_a_local_that_has_ended)
{
    struct record record;
    char *object = new_object(8);
    assign_through_local(&record, object, hide_size(1));
    free(object);
    CHECK(is_invalidated(&record.pointers[1]));
}

// The optimiser must take `other` for `place`, and so keeps every access.
OPAQUE void store_clear_and_step(char **place, char *object, char *other)
{
    *place = object;
    *other = 0;
    char *held = *place;
    *place = NULL;
    other[1] = other[2];
    *place = held + 1;
}

CASE(put_back_after_it_was_overwritten)
{
    char *object = new_object(8), other[3] = {0};
    store_clear_and_step(&global, object, other);
    free(object);
    CHECK(is_invalidated(&global));
}

struct cursor {
    char *position;
};

OPAQUE void advance(struct cursor *cursor, size_t step)
{
    cursor->position += step;
}

// The write through `text` might change the cursor, so every store to that stays in the loop.
OPAQUE void mark_commas(struct cursor *cursor, char *text, size_t length)
{
    for (size_t index = 0; index < length; index++) {
        if (text[index] == ',') {
            cursor->position = text + index;
            text[index] = 0;
        }
    }
}

CASE(after_arithmetic_that_was_not_logged)
{
    struct cursor cursor = {new_object(100)};
    char *object = cursor.position;
    for (int step = 0; step < 50; step++)
        advance(&cursor, 2);
    free(object);
    CHECK(is_invalidated(&cursor));
}

CASE(after_a_loop_whose_logging_was_hoisted)
{
    char *text = hide_pointer(calloc(100, 1));
    mark_commas(hide_pointer(NULL), text, hide_size(100));
    struct cursor cursor;
    text[10] = text[50] = ',';
    mark_commas(&cursor, text, hide_size(100));
    free(text);
    CHECK(is_invalidated(&cursor));
}

CASE(inside_a_loop_that_frees)
{
    for (size_t round = hide_size(100); round > 0; round--) {
        global = new_object(8);
        free(global);
        CHECK(is_invalidated(&global));
    }
}

enum { THREADS = 8, PLACES_EACH = 300 };
static char *shared[THREADS * PLACES_EACH];
static pthread_barrier_t barrier;

static void *store_share(void *first)
{
    pthread_barrier_wait(&barrier);
    for (size_t index = 0; index < PLACES_EACH; index++)
        ((char **)first)[index * THREADS] = global;
    return NULL;
}

CASE(stored_by_threads_that_have_ended)
{
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int round = 0; round < 20; round++) {
        pthread_t threads[THREADS];
        global = new_object(8);
        for (int index = 0; index < THREADS; index++)
            CHECK(pthread_create(&threads[index], NULL, store_share, &shared[index]) == 0);
        for (int index = 0; index < THREADS; index++)
            pthread_join(threads[index], NULL);
        free(global);
        check_all_invalidated(shared, COUNT(shared));
    }
}

static void *free_global(void *unused)
{
    char *local = global;
    hide_pointer(&local);
    free(global);
    CHECK(is_invalidated(&local));
    return unused;
}

CASE(on_the_stack_of_a_thread_that_did_not_free)
{
    char *local = global = new_object(8);
    hide_pointer(&local);
    run_in_thread(free_global, NULL);
    CHECK(is_invalidated(&local));
}

static void store_in_handler(int signal)
{
    shared[signal] = global;
}

CASE(stored_by_a_signal_handler)
{
    global = new_object(8);
    signal(SIGUSR1, store_in_handler);
    raise(SIGUSR1);
    free(global);
    CHECK(is_invalidated(&shared[SIGUSR1]));
}

CASE(in_a_forked_child_alone)
{
    global = new_object(8);
    int child = fork();
    if (child == 0) {
        free(global);
        _exit(!is_invalidated(&global));
    }
    wait_for_success(child);
    CHECK(!is_invalidated(&global));
}
