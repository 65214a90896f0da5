// Programs that work without -fcling=nullify, and must go on working with it.
#include "cases.h"
#include "outside.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

char *global;

static void *new_object(size_t size)
{
    void *object = hide_pointer(malloc(size));
    CHECK(object);
    return object;
}

CASE(a_location_that_now_holds_something_else)
{
    char *object = new_object(32), *other = new_object(32);
    union {
        char *pointer;
        long number;
    } places[] = {{object}, {object}, {object}};
    hide_pointer(places);
    places[0].pointer = other;
    places[1].number = 12345;
    places[2].pointer = NULL;
    free(object);
    CHECK(word_at(&places[0]) == word_at(&other) && !is_invalidated(&other));
    CHECK(word_at(&places[1]) == 12345 && word_at(&places[2]) == 0);
}

CASE(a_location_in_an_object_that_was_freed_first)
{
    for (int round = 0; round < 2000; round++) {
        char **holder = new_object(sizeof *holder);
        char *object = *holder = new_object(128 * KIB); // too large to be sampled
        free(hide_pointer(holder));
        free(object);
    }
}

CASE(an_address_kept_as_a_number)
{
    static uintptr_t address;
    char *object = new_object(32);
    address = (uintptr_t)object;
    free(object);
    CHECK(!is_invalidated(&address));
}

struct keyed {
    char *pointer;
    uintptr_t address;
    char name[16];
};

OPAQUE void assign(struct keyed *to, const struct keyed *from)
{
    *to = *from;
}

CASE(a_number_in_a_copied_structure)
{
    static struct keyed original, copy;
    original.pointer = new_object(32);
    original.address = word_at(&original.pointer);
    assign(&copy, &original);
    free(original.pointer);
    CHECK(!is_invalidated(&copy.address));
}

// There are more copies than can wait to be logged.
CASE(a_number_in_copies_of_copies)
{
    static struct keyed copies[20000];
    copies[0].pointer = new_object(32);
    copies[0].address = word_at(&copies[0].pointer);
    for (size_t index = 1; index < COUNT(copies); index++)
        assign(&copies[index], &copies[index - 1]);
    free(copies[0].pointer);
    for (size_t index = 0; index < COUNT(copies); index++)
        CHECK(!is_invalidated(&copies[index].address));
}

CASE(a_pointer_past_the_end_of_the_neighbour)
{
    static char *objects[600], *ends[600];
    for (size_t size = 16; size <= 64 * KIB; size *= 2) {
        for (size_t index = 0; index < COUNT(objects); index++) {
            objects[index] = new_object(size);
            ends[index] = objects[index] + (index % 4 ? size : malloc_usable_size(objects[index]));
        }
        for (size_t index = 1; index < COUNT(objects); index += 2)
            free(objects[index]);
        for (size_t index = 0; index < COUNT(objects); index += 2) {
            CHECK(!is_invalidated(&ends[index]));
            free(objects[index]);
        }
    }
}

// Leaves the object with locations that are unmapped, read-only, closed, and past a file's end.
static char *object_with_lost_locations(void)
{
    char *object = new_object(32), **pages[4];
    int file = memfd_create("locations", 0);
    CHECK(file >= 0 && ftruncate(file, 4096) == 0);
    for (int index = 0; index < 4; index++) {
        pages[index] = mmap(NULL, 4096, PROT_READ | PROT_WRITE,
                            index == 3 ? MAP_SHARED : MAP_PRIVATE, file, 0);
        CHECK(pages[index] != MAP_FAILED);
        *pages[index] = object;
    }
    CHECK(mprotect(pages[1], 4096, PROT_READ) == 0 && mprotect(pages[2], 4096, PROT_NONE) == 0);
    CHECK(ftruncate(file, 0) == 0 && munmap(pages[0], 4096) == 0);
    return object;
}

CASE(locations_that_cannot_be_reached)
{
    char *object = object_with_lost_locations();
    errno = EDOM;
    free(object);
    CHECK(errno == EDOM);
}

static void *free_with_signals_blocked(void *object)
{
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    free(object);
    pthread_sigmask(SIG_BLOCK, NULL, &signals);
    CHECK(sigismember(&signals, SIGSEGV) && sigismember(&signals, SIGBUS));
    return NULL;
}

CASE(lost_locations_while_all_signals_are_blocked)
{
    run_in_thread(free_with_signals_blocked, object_with_lost_locations());
    free_with_signals_blocked(object_with_lost_locations());
}

static sigjmp_buf recovery;
static volatile sig_atomic_t faults;

static void recover(int signal)
{
    faults++;
    siglongjmp(recovery, signal);
}

CASE(the_programs_own_handler_gets_its_own_faults_only)
{
    signal(SIGSEGV, recover);
    signal(SIGBUS, recover);
    if (sigsetjmp(recovery, 1) == 0) {
        free(object_with_lost_locations());
        CHECK(faults == 0);
        *(volatile char *)hide_pointer(NULL) = 1;
    }
    CHECK(faults == 1);
}

OPAQUE void litter_stack(char *object)
{
    char *places[512];
    for (size_t index = 0; index < COUNT(places); index++)
        places[index] = object;
    hide_pointer(places);
}

CASE(locations_that_are_now_in_the_librarys_frames)
{
    for (size_t size = 8; size < MIB; size += size / 2) {
        char *object = new_object(size);
        memset(object, 7, size);
        litter_stack(object);
        object = hide_pointer(realloc(object, size * 4));
        CHECK(all_bytes_are(object, 7, size));
        litter_stack(object);
        free(object);
    }
}

struct buffer {
    char *start, *cursor, *marks[9];
};

static void buffer_open(struct buffer *buffer)
{
    buffer->start = new_object(16);
    memcpy(buffer->start, "0123456789abcdef", 16); // NOLINT(bugprone-not-null-terminated-result)
    buffer->cursor = buffer->start + 12;
    for (size_t index = 0; index < COUNT(buffer->marks); index++)
        buffer->marks[index] = buffer->start + index;
}

// Grows a buffer again and again, with one way of bringing its pointers along.
static void check_rebasing(void (*grow)(struct buffer *, size_t size))
{
    struct buffer buffer;
    buffer_open(&buffer);
    for (size_t size = 64; size < 16 * MIB; size *= 4) {
        grow(&buffer, size);
        CHECK(!is_invalidated(&buffer.cursor) && *buffer.cursor == 'c');
        for (size_t index = 0; index < COUNT(buffer.marks); index++)
            CHECK(*buffer.marks[index] == (char)('0' + index));
    }
    free(buffer.start);
}

OPAQUE void grow_by_offsets(struct buffer *buffer, size_t size)
{
    char *old = hide_pointer(buffer->start);
    buffer->start = realloc(old, size);
    buffer->cursor = buffer->start + (buffer->cursor - old);
    for (size_t index = 0; index < COUNT(buffer->marks); index++)
        buffer->marks[index] = buffer->start + (buffer->marks[index] - old);
}

OPAQUE void shift(char **pointers, size_t count, ptrdiff_t distance)
{
    for (size_t index = 0; index < count; index++)
        pointers[index] += distance;
}

OPAQUE void grow_by_distance(struct buffer *buffer, size_t size)
{
    char *old = hide_pointer(buffer->start);
    buffer->start = realloc(old, size);
    buffer->cursor += buffer->start - old;
    shift(buffer->marks, hide_size(COUNT(buffer->marks)), buffer->start - old);
}

OPAQUE void grow_by_numbers(struct buffer *buffer, size_t size)
{
    uintptr_t old = word_at(&buffer->start);
    buffer->start = hide_pointer(realloc(buffer->start, size));
    uintptr_t distance = (uintptr_t)buffer->start - old;
    buffer->cursor = (char *)((uintptr_t)buffer->cursor + distance);
    for (size_t index = 0; index < COUNT(buffer->marks); index++)
        buffer->marks[index] = buffer->start + ((uintptr_t)buffer->marks[index] - old);
}

CASE(rebasing_by_offsets)
{
    check_rebasing(grow_by_offsets);
}

CASE(rebasing_by_the_distance_moved)
{
    for (int round = 0; round < 100; round++) // under sample=N, some move into a sampled object
        check_rebasing(grow_by_distance);
}

CASE(rebasing_with_integers)
{
    check_rebasing(grow_by_numbers);
}

CASE(rebasing_to_memory_outside_the_heap)
{
    static char outside[16];
    struct buffer buffer;
    buffer_open(&buffer);
    memcpy(outside, buffer.start, sizeof outside);
    char *cursors[2] = {buffer.cursor};
    copy_word(&cursors[1], &cursors[0]);
    free(buffer.start);
    shift(cursors, COUNT(cursors), outside - buffer.start);
    CHECK(*cursors[0] == 'c' && *cursors[1] == 'c');
}

OPAQUE size_t count_steps(const char *from, const char *to)
{
    size_t steps = 0;
    for (; from != to; from++)
        steps += hide_size(1);
    return steps;
}

CASE(comparing_an_invalidated_pointer_with_one_that_is_not)
{
    char *logged = new_object(100), *unlogged;
    copy_word(&unlogged, &logged);
    free(logged);
    hide_pointer(&logged);
    CHECK(logged == unlogged && logged - unlogged == 0 && logged != NULL);
    CHECK(logged < unlogged + hide_size(1) && unlogged < logged + hide_size(1));
    CHECK((logged + hide_size(40)) - unlogged == 40 && unlogged - (logged + hide_size(8)) == -8);
    CHECK(count_steps(logged, unlogged + 50) == 50 && count_steps(unlogged, logged + 50) == 50);
}

CASE(numbers_that_travel_as_pointers)
{
    const uintptr_t top = UINT64_C(1) << 63;
    char *zero = hide_pointer(NULL), *lowest = hide_pointer((void *)top);
    char *one = hide_pointer((void *)UINT64_C(0x3ff0000000000000));
    char *minus_one = hide_pointer((void *)UINT64_C(0xbff0000000000000));
    CHECK(zero != lowest && one != minus_one && one < minus_one);
    CHECK((uintptr_t)minus_one - (uintptr_t)one == top);
    global = minus_one + hide_size(8);
    CHECK(word_at(&global) == UINT64_C(0xbff0000000000008));
}

struct message {
    char *self;
    size_t size;
};

static _Atomic(struct message *) mailboxes[16];
static _Atomic(char *) contested;

static void *trade_messages(void *seed)
{
    char *own = new_object(8);
    for (size_t round = (size_t)seed; round < 40000; round++) {
        size_t size = sizeof(struct message) + (round % 97 ? round % 200 : 40 * KIB);
        struct message *message = new_object(size);
        *message = (struct message){(char *)message + size, size};
        atomic_store(&contested, (char *)message);
        atomic_store(&contested, own);
        message = atomic_exchange(&mailboxes[round * 7 % COUNT(mailboxes)], message);
        CHECK(!is_invalidated(&message));
        if (message)
            CHECK(!is_invalidated(&message->self) &&
                  message->self == (char *)message + message->size);
        free(message);
    }
    return NULL;
}

CASE(threads_that_free_what_others_have_just_stored)
{
    pthread_t threads[4];
    for (size_t index = 0; index < COUNT(threads); index++)
        CHECK(pthread_create(&threads[index], NULL, trade_messages, (void *)index) == 0);
    for (size_t index = 0; index < COUNT(threads); index++)
        pthread_join(threads[index], NULL);
    CHECK(!is_invalidated(&contested));
}

static char *by_handler[4096], *by_program[4096];
static volatile sig_atomic_t ticks;

static void store_some(int signal)
{
    for (int index = 0; index < 20; index++)
        by_handler[(ticks * signal + index * 67) % COUNT(by_handler)] = global;
    ticks++;
}

CASE(a_signal_handler_that_interrupts_logging)
{
    signal(SIGALRM, store_some);
    struct itimerval often = {{0, 50}, {0, 50}};
    CHECK(setitimer(ITIMER_REAL, &often, NULL) == 0);
    while (ticks < 1000) {
        global = new_object(8);
        for (size_t index = 0; index < COUNT(by_program); index += 31)
            by_program[index] = global;
        CHECK(!is_invalidated(&by_program[0]));
        free(global);
    }
    hide_pointer(by_handler);
}
