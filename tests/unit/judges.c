/* The verifier and the model are worth something only if they can object. */
#include "unit.h"

#include "model.h"
#include "pool/bucket.h"
#include "pool/pool.h"
#include "thread/verify.h"

/* Gives a field a wrong value for as long as the verifier looks. */
#define EXPECT_FLAW(field, wrong, words)                                                           \
    do {                                                                                           \
        __typeof__((field) + 0) right = (field);                                                   \
        (field) = (wrong);                                                                         \
        const char *invariant = heaps_verify().invariant;                                          \
        (field) = right;                                                                           \
        assert_non_null(invariant);                                                                \
        assert_non_null(strstr(invariant, words));                                                 \
    } while (0)

TEST(the_verifier_finds_a_damaged_bucket)
{
    start("");
    warm_up(1, 64);
    struct descriptor *bucket = descriptor_at(rig_malloc(1, 64));
    EXPECT_FLAW(bucket->used, 2, "number of live objects");
    EXPECT_FLAW(bucket->free_slots[1], 1, "no bit set");
    EXPECT_FLAW(descriptor_remote_slots(bucket)[0], 1, "pending");
    EXPECT_FLAW(bucket->site, 1, "its pool's site");
    EXPECT_FLAW(bucket->state, OWNER_FULL, "was full");
    EXPECT_FLAW(bucket->state, OWNER_POOL, "a pool lists");
    EXPECT_FLAW(bucket->current_for, 0, "is current, or empty and parked");
    EXPECT_FLAW(bucket->current_for, bucket->current_for + 1, "empty and parked");
    EXPECT_FLAW(bucket->watch, 1, "owns its current");
}

TEST(the_verifier_finds_a_damaged_range_or_one_time_bucket)
{
    start("");
    struct descriptor *once = descriptor_at(rig_malloc(1, 64));
    char *object = rig_malloc(1, 512 * KIB);
    struct descriptor *range = descriptor_at(object);
    rig_free(object);
    EXPECT_FLAW(once->once.page_slots[0], 3, "counts its slots");
    EXPECT_FLAW(range->dirty, 0, "joins a cold span");
    EXPECT_FLAW(range->dirty, SMALL_PAGE, "counts its bytes");
    range = descriptor_at(rig_malloc(1, 64 * KIB));
    EXPECT_FLAW(range[1].back, 0, "lead to its head");
}

static const struct birth first = {.start = MIB, .size = 64, .usable = 64, .site = 1, .thread = 1};

/* What the model says to an object that follows `first`. */
static const char *verdict(uintptr_t start, size_t size, uint16_t site, uint16_t thread)
{
    const char *breach = model_add((struct birth){start, size, 0, size, site, thread});
    if (!breach)
        model_remove(start);
    return breach ? breach : "";
}

TEST(the_model_refuses_any_second_owner)
{
    model_start(REUSE_BY_SITE);
    assert_null(model_add(first));
    assert_string_equal(verdict(MIB, 64, 1, 1), "a live object was handed out again");
    model_remove(MIB);
    assert_string_equal(verdict(MIB, 64, 1, 2), "");
    assert_string_equal(verdict(MIB, 64, 2, 1), "a byte passed to another site");
    assert_string_equal(verdict(MIB + 48, 64, 1, 1), "a byte passed to another offset");
    assert_string_equal(verdict(MIB - 64 * KIB, 128 * KIB, 1, 1),
                        "a byte passed to another offset");
    assert_string_equal(verdict(MIB, 48, 1, 1), "a byte passed to another size class");
    model_start(REUSE_BY_THREAD);
    assert_string_equal(verdict(MIB, 64, 1, 2), "a byte passed to another thread");
    model_start(REUSE_NEVER);
    assert_string_equal(verdict(MIB, 64, 1, 1), "a byte was used again");
}

TEST(the_model_knows_every_page_of_a_large_object)
{
    model_start(REUSE_BY_SITE);
    assert_string_equal(verdict(MIB, MIB, 1, 1), "");
    assert_string_equal(verdict(2 * MIB - 16, 16, 2, 1), "a byte passed to another site");
    assert_string_equal(verdict(MIB, MIB / 4, 1, 1), "a byte passed to another size class");
    assert_string_equal(verdict(2 * MIB, 16, 2, 1), "");
}

RUN_TESTS(cmocka_unit_test(the_verifier_finds_a_damaged_bucket),
          cmocka_unit_test(the_verifier_finds_a_damaged_range_or_one_time_bucket),
          cmocka_unit_test(the_model_refuses_any_second_owner),
          cmocka_unit_test(the_model_knows_every_page_of_a_large_object))
