#include "unit.h"

#include "core/free.h"
#include "pool/hot_queue.h"
#include "thread/fast.h"
#include "thread/serve.h"

#include <pthread.h>

#define SIZE (SMALL_BLOCK_SLOT_MAX + MIN_ALIGNMENT)
#define SLOTS (BLOCK_SIZE / SIZE)

/* The slots of one bucket, in order. */
static char *objects[SLOTS];

static uint32_t owner_of(const void *object)
{
    return state_owner(LOAD(descriptor_at(object)->state));
}

static void *fill_bucket(void *unused)
{
    warm_up(1, SIZE);
    for (size_t i = 0; i < SLOTS; i++)
        objects[i] = rig_malloc(1, SIZE);
    return unused;
}

static void fill_and_let_go(void)
{
    start("");
    fill_bucket(NULL);
    rig_malloc(1, SIZE);
    assert_int_equal(owner_of(objects[0]), OWNER_FULL);
}

static void *free_one(void *object)
{
    rig_free(object);
    return NULL;
}

static void *free_from(void *first)
{
    for (char **object = first; object < objects + SLOTS; object++)
        rig_free(*object);
    return NULL;
}

TEST(the_fast_free_accepts_only_the_start_of_a_slot)
{
    start("");
    for (size_t size = MIN_ALIGNMENT; size <= SMALL_MAX; size += MIN_ALIGNMENT + size / KIB * 80) {
        warm_up(size, size);
        char *first = rig_malloc(size, size);
        size_t length = descriptor_size(descriptor_at(first));
        size_t live = length / size - 1;
        for (size_t i = 1; i < live; i++)
            assert_ptr_equal(rig_malloc(size, size), first + i * size);
        for (size_t at = 0; at < length; at++)
            assert_int_equal(fast_free(first + at), at % size == 0 && at / size < live);
        assert_false(fast_free(first));
    }
}

TEST(a_remote_free_is_seen_by_the_owner_and_its_slot_used_again)
{
    start("");
    fill_bucket(NULL);
    for (size_t i = 0; i < SLOTS / 2; i++)
        in_thread(free_one, objects[i]);
    struct object object;
    assert_int_equal(object_find(objects[0], &object), OBJECT_FREED);
    assert_false(fast_free(objects[0]));
    rig_verify();
    assert_ptr_equal(rig_malloc(1, SIZE), objects[0]);
}

TEST(a_merge_notices_a_slot_that_two_threads_freed)
{
    start("");
    fill_bucket(NULL);
    struct descriptor *bucket = descriptor_at(objects[0]);
    in_thread(free_one, objects[3]);
    uint64_t bits = LOAD(bucket->free_slots[0]);
    bucket_put(bucket, 3,
               bits | bitmap_mask(3)); /* as an owner does that read the state just before */
    bucket_merge(bucket);
    assert_ptr_equal(atomic_exchange(&bucket_raced_free, NULL), objects[3]);
    STORE(bucket->used, LOAD(bucket->used) + 1);
}

TEST(a_thread_that_uses_a_pool_adopts_a_full_bucket_by_freeing)
{
    fill_and_let_go();
    rig_free(objects[0]);
    assert_int_equal(owner_of(objects[0]), this_thread.heap->owner);
    assert_true(LOAD(descriptor_at(objects[0])->watch) > 0);
    rig_verify();
    for (size_t i = 1; i < SLOTS / 2; i++)
        rig_free(objects[i]);
    assert_int_equal(LOAD(descriptor_at(objects[0])->watch), 0);
}

TEST(any_other_thread_passes_a_full_bucket_to_its_pool)
{
    fill_and_let_go();
    in_thread(free_from, &objects[1]);
    assert_int_equal(owner_of(objects[0]), OWNER_POOL);
    rig_verify();
    in_thread(free_one, objects[0]);
    assert_int_equal(owner_of(objects[0]), OWNER_NONE);
}

TEST(an_idle_owner_loses_a_bucket_that_others_empty)
{
    fill_and_let_go();
    rig_free(objects[0]);
    in_thread(free_from, &objects[1]);
    assert_int_equal(owner_of(objects[0]), OWNER_NONE);
    assert_true(hot_queue_bytes() >= SLOTS * SIZE);
}

static void *fill_half(void *unused)
{
    fill_bucket(NULL);
    free_from(&objects[SLOTS / 2]);
    REQUIRE(owner_of(objects[0]) == this_thread.heap->owner, "the thread has no bucket");
    return unused;
}

TEST(an_ended_threads_buckets_go_to_whoever_needs_memory)
{
    start("");
    rig_malloc(2, SIZE);
    in_thread(fill_half, NULL);
    rig_malloc(2, MIB);
    assert_int_equal(owner_of(objects[0]), OWNER_POOL);
    assert_ptr_equal(rig_malloc(1, SIZE), objects[SLOTS / 2]);
}

static void *note_heap(void *result)
{
    rig_free(rig_malloc(1, SIZE));
    *(struct heap **)result = this_thread.heap;
    return NULL;
}

TEST(the_next_thread_takes_over_the_heap)
{
    start("");
    struct heap *first = NULL;
    struct heap *second = NULL;
    in_thread(note_heap, &first);
    in_thread(note_heap, &second);
    assert_non_null(first);
    assert_ptr_equal(first, second);
}

static pthread_barrier_t barrier;

/* Empties its current bucket, waits while the other thread looks, and allocates again. */
static void *park_and_return(void *times)
{
    warm_up(1, SIZE);
    for (size_t i = 0; i < (size_t)times; i++)
        rig_free(objects[0] = rig_malloc(1, SIZE));
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    objects[1] = rig_malloc(1, SIZE);
    return NULL;
}

/* Returns the owner of the idle thread's bucket after malloc_trim. */
static uint32_t trim_beside_idle_thread(size_t times)
{
    start("");
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    assert_int_equal(pthread_create(&thread, NULL, park_and_return, (void *)times), 0);
    pthread_barrier_wait(&barrier);
    rig_verify();
    core_trim(0);
    uint32_t owner = owner_of(objects[0]);
    rig_verify();
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    assert_ptr_equal(objects[1], objects[0]);
    return owner;
}

TEST(another_thread_takes_a_parked_bucket_from_its_idle_owner)
{
    assert_int_equal(trim_beside_idle_thread(10), OWNER_NONE);
}

TEST(a_bucket_that_is_emptied_all_the_time_is_kept)
{
    assert_true(trim_beside_idle_thread(2 * WAKINGS_TO_KEEP) >= OWNER_HEAPS);
}

static struct request large_request(size_t size, const struct frame *frame)
{
    struct request request = {.size = size, .frame = frame};
    struct cursor cursor;
    request_find_site(NULL, &request, &cursor);
    request.walked = NULL;
    return request;
}

/* The calls are in the order in which two threads may make them. */
static NOINLINE void *serve_after_two_other_sizes(void)
{
    struct request request = large_request(64 * KIB, THIS_FRAME);
    STORE(request.site->call->verdict, VERDICT_PLAIN);
    large_request(64 * KIB, THIS_FRAME);
    request = large_request(64 * KIB, THIS_FRAME);
    assert_true(site_is_complete(request.site));
    large_request(128 * KIB, THIS_FRAME);
    large_request(256 * KIB, THIS_FRAME);
    assert_int_equal(LOAD(request.site->role), ROLE_WRAPPER);
    void *object = request_serve(heap_of_this_thread(), &request);
    KEEP_FRAME();
    return object;
}

TEST(a_site_may_turn_into_a_wrapper_while_a_large_request_is_under_way)
{
    start("");
    void *object = serve_after_two_other_sizes();
    assert_non_null(object);
    assert_null(descriptor_at(object)->pool);
}

RUN_TESTS(cmocka_unit_test(the_fast_free_accepts_only_the_start_of_a_slot),
          cmocka_unit_test(a_remote_free_is_seen_by_the_owner_and_its_slot_used_again),
          cmocka_unit_test(a_merge_notices_a_slot_that_two_threads_freed),
          cmocka_unit_test(a_thread_that_uses_a_pool_adopts_a_full_bucket_by_freeing),
          cmocka_unit_test(any_other_thread_passes_a_full_bucket_to_its_pool),
          cmocka_unit_test(an_idle_owner_loses_a_bucket_that_others_empty),
          cmocka_unit_test(an_ended_threads_buckets_go_to_whoever_needs_memory),
          cmocka_unit_test(another_thread_takes_a_parked_bucket_from_its_idle_owner),
          cmocka_unit_test(a_bucket_that_is_emptied_all_the_time_is_kept),
          cmocka_unit_test(the_next_thread_takes_over_the_heap),
          cmocka_unit_test(a_site_may_turn_into_a_wrapper_while_a_large_request_is_under_way))
