#include "unit.h"

#include "core/free.h"
#include "os/vm.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_started;

int unit_run(const struct CMUnitTest *tests, size_t count)
{
    int failures = 0;
    for (size_t i = 0; i < count; i++) {
        int child = fork();
        if (child == 0) {
            const struct CMUnitTest one[] = {tests[i]};
            int failed = cmocka_run_group_tests_name(tests[i].name, one, NULL, NULL);
            if (is_started && !failed)
                rig_verify();
            exit(failed);
        }
        int status;
        if (child < 0 || waitpid(child, &status, 0) != child || status != 0) {
            fprintf(stderr, "failed: %s\n", tests[i].name);
            failures++;
        }
    }
    return failures > 0;
}

void start(const char *settings)
{
    assert_true(rig_start(settings));
    is_started = true;
}

void warm_up(uintptr_t site, size_t size)
{
    for (size_t bytes = 0; bytes < 4 * KIB + 16 * size; bytes += size)
        rig_free(rig_malloc(site, size));
    core_trim(0);
}

size_t resident_pages(const void *address, size_t size)
{
    size_t count = 0;
    for (size_t at = 0; at < size; at += SMALL_PAGE) {
        unsigned char flags;
        assert_int_equal(mincore((char *)address + at, SMALL_PAGE, &flags), 0);
        count += flags & 1;
    }
    return count;
}

void in_thread(void *(*action)(void *), void *argument)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, action, argument), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
}
