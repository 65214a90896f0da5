// Functions to put under rules. Each case makes OBJECTS objects with `session`, which the test
// names, and as many with `bystander`, and reports how often an address came back.
#include "cases.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { OBJECTS = 3000, THREADS = 4 };

typedef void *maker(size_t size);

OPAQUE void *xmalloc(size_t size)
{
    return hide_pointer(memset(malloc(size), 0, 1));
}

OPAQUE void *session_direct(size_t size)
{
    char *object = malloc(size);
    return (char *)hide_pointer(object + 1) - 1;
}

OPAQUE void *session_wrapped(size_t size)
{
    return (char *)hide_pointer((char *)xmalloc(size) + 1) - 1;
}

OPAQUE void *session_tail(size_t size)
{
    return malloc(size);
}

OPAQUE void *bystander(size_t size)
{
    return (char *)hide_pointer((char *)xmalloc(size) + 1) - 1;
}

// It keeps its object, so its callers are no part of the site's path.
static void *volatile kept;
OPAQUE void keeper(size_t size)
{
    kept = malloc(size);
    hide_pointer(NULL); // clears the result register
}

OPAQUE void *above_keeper(size_t size)
{
    keeper(size);
    return kept;
}

// Named in the call instruction, which a function that jumps to malloc needs.
static void *call_tail(size_t size)
{
    return (char *)hide_pointer((char *)session_tail(size) + 1) - 1;
}

static maker *maker_named(const char *name)
{
    void *scope = strchr(name, '/') ? dlopen(name, RTLD_NOW) : RTLD_DEFAULT;
    void *found = dlsym(scope, scope ? "plugin_make" : name);
    CHECK(found);
    return found == (void *)session_tail ? call_tail : (maker *)found;
}

static int compare(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(void *));
}

static size_t repeats(void **addresses, size_t count)
{
    size_t found = 0;
    qsort(addresses, count, sizeof *addresses, compare);
    for (size_t i = 1; i < count; i++)
        found += addresses[i] == addresses[i - 1];
    return found;
}

static void *sessions[THREADS * OBJECTS];

static void *make_sessions(void *first)
{
    maker *make = maker_named(case_argument(0));
    for (void **address = first; address < (void **)first + OBJECTS; address++)
        free(*address = make(case_number(1)));
    return NULL;
}

static void report_bystanders(void)
{
    static void *others[OBJECTS];
    for (size_t i = 0; i < OBJECTS; i++)
        free(others[i] = bystander(case_number(1)));
    report("bystander_reuses", repeats(others, OBJECTS));
}

CASE(churn)
{
    make_sessions(sessions);
    report("reuses", repeats(sessions, OBJECTS));
    report_bystanders();
}

CASE(churn_after_others)
{
    report_bystanders();
    make_sessions(sessions);
    report("reuses", repeats(sessions, OBJECTS));
}

CASE(churn_on_threads)
{
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, make_sessions, &sessions[i * OBJECTS]) == 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    report("reuses", repeats(sessions, COUNT(sessions)));
}

CASE(grow)
{
    maker *make = maker_named(case_argument(0));
    for (size_t i = 0; i < OBJECTS; i++)
        free(sessions[i] = realloc(make(16), case_number(1)));
    report("reuses", repeats(sessions, OBJECTS));
}

CASE(touch_the_first_after_free)
{
    volatile char *object = maker_named(case_argument(0))(case_number(1));
    free(hide_pointer((void *)object));
    report("byte", (unsigned char)*object);
}

// Two callers of a function that keeps its object share a site, but not a context.
OPAQUE static void churn_keeper(void **addresses)
{
    for (size_t i = 0; i < OBJECTS; i++)
        free(addresses[i] = above_keeper(48));
}

CASE(two_callers)
{
    churn_keeper(sessions);
    churn_keeper(sessions + OBJECTS);
    size_t own = repeats(sessions, OBJECTS) + repeats(sessions + OBJECTS, OBJECTS);
    report("shared", repeats(sessions, (size_t)2 * OBJECTS) - own);
}

// The second argument is a copy of the first plugin.
CASE(two_copies)
{
    for (int copy = 0; copy < 2; copy++) {
        void *plugin = dlopen(case_argument(copy), RTLD_NOW);
        maker *make = (maker *)dlsym(plugin, "plugin_make");
        for (size_t i = 0; i < OBJECTS; i++)
            free(sessions[i] = make(48));
        report(copy ? "second" : "first", repeats(sessions, OBJECTS));
        dlclose(plugin);
    }
}
