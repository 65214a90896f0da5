#include "unit.h"

#include "pool/object.h"
#include "site/site.h"

#include <pthread.h>

#define KEYS 20000

static struct table table = TABLE_EMPTY;
static _Atomic bool is_filled;

static uint32_t look_up(uintptr_t address, uint32_t parent)
{
    return table_lookup(table_view(&table), address, parent);
}

static uint32_t site_of(const void *pointer)
{
    struct object object;
    assert_int_equal(object_find(pointer, &object), OBJECT_LIVE);
    return object_site(&object);
}

TEST(keys_that_collide_stay_apart)
{
    vm_start();
    assert_true(table_set(&table, 64, 1, 1));
    struct table_view view = table_view(&table);
    uintptr_t address = 65;
    while (table_home(view, address, 1) != table_home(view, 64, 1))
        address++;
    assert_int_equal(look_up(address, 1), 0);
    assert_true(table_set(&table, address, 1, 2));
    assert_true(table_set(&table, 64, 2, 3));
    assert_int_equal(look_up(64, 1), 1);
    assert_int_equal(look_up(address, 1), 2);
    assert_int_equal(look_up(64, 2), 3);
    assert_int_equal(look_up(address, 2), 0);
}

TEST(a_forgotten_key_can_be_set_again)
{
    vm_start();
    assert_true(table_set(&table, 64, 1, 5));
    assert_true(table_set(&table, 64, 1, 0));
    assert_int_equal(look_up(64, 1), 0);
    assert_true(table_set(&table, 64, 1, 6));
    assert_int_equal(look_up(64, 1), 6);
}

static void *fill_table(void *unused)
{
    for (uint32_t key = 1; key <= KEYS; key++)
        table_set(&table, (uintptr_t)key * 5, 1, key);
    atomic_store(&is_filled, true);
    return unused;
}

TEST(a_reader_that_growth_overtakes_finds_the_right_value_or_none)
{
    vm_start();
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, fill_table, NULL), 0);
    for (bool last = false; !last;) {
        last = atomic_load(&is_filled);
        struct table_view view = table_view(&table);
        for (uint32_t key = 1; key <= KEYS; key++) {
            uint32_t value = table_lookup(view, (uintptr_t)key * 5, 1);
            assert_true(value == key || (value == 0 && !last));
        }
    }
    pthread_join(writer, NULL);
}

TEST(sites_past_the_limit_get_one_time_memory)
{
    start("site_limit=1");
    warm_up(1, 64);
    warm_up(2, 64);
    assert_int_equal(descriptor_kind(descriptor_at(rig_malloc(1, 64))), KIND_BUCKET);
    assert_int_equal(descriptor_kind(descriptor_at(rig_malloc(2, 64))), KIND_ONCE_BUCKET);
    assert_true(sites_overflows() > 0);
}

TEST(an_object_keeps_its_site_through_every_realloc)
{
    start("");
    void *object = rig_malloc(7, 1);
    uint32_t site = site_for_value(SITE_NAMED, 7)->number;
    for (size_t size = 2; size <= 4 * MIB; size *= 3)
        assert_int_equal(site_of(object = rig_realloc(object, size)), site);
    assert_int_equal(site_of(rig_realloc(object, 10)), site);
}

RUN_TESTS(cmocka_unit_test(keys_that_collide_stay_apart),
          cmocka_unit_test(a_forgotten_key_can_be_set_again),
          cmocka_unit_test(a_reader_that_growth_overtakes_finds_the_right_value_or_none),
          cmocka_unit_test(sites_past_the_limit_get_one_time_memory),
          cmocka_unit_test(an_object_keeps_its_site_through_every_realloc))
