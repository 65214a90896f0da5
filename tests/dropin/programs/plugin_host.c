// A C program that loads the plugin named by the case's argument.
#include "cases.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

static void *plugin_function(const char *name, int flags)
{
    void *plugin = dlopen(case_argument(0), RTLD_NOW | flags);
    CHECK(plugin && dlsym(plugin, name));
    return dlsym(plugin, name);
}

CASE(free_what_a_deepbind_plugin_allocated)
{
    void (*allocate)(void **) = plugin_function("plugin_allocate", RTLD_DEEPBIND);
    void *object;
    allocate(&object);
    free(object);
}

CASE(let_a_deepbind_plugin_free)
{
    void (*release)(void *) = plugin_function("plugin_free", RTLD_DEEPBIND);
    release(malloc(100));
}

// As a foreign-function interface does.
CASE(allocate_through_libcs_handle)
{
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    void *(*allocate)(size_t) = dlsym(libc, "malloc");
    void *(*resize)(void *, size_t) = dlsym(libc, "realloc");
    size_t (*measure)(void *) = dlsym(libc, "malloc_usable_size");
    void (*release)(void *) = dlsym(libc, "free");
    void *object = resize(malloc(100), 1000);
    CHECK(measure(object) >= 1000);
    release(object);
    free(allocate(100));
}

CASE(fail_new_in_a_plugin)
{
    CHECK(!dlopen("libstdc++.so.6", RTLD_NOW | RTLD_NOLOAD));
    int (*fail_new)(void) = plugin_function("plugin_fail_new", RTLD_LOCAL);
    bool (*fail_nothrow_new)(void) = plugin_function("plugin_fail_nothrow_new", RTLD_LOCAL);
    CHECK(fail_new() == 3 && fail_nothrow_new());
}

static void *use_plugin_then_unload(void *unused)
{
    void *plugin = dlopen(case_argument(0), RTLD_NOW | RTLD_DEEPBIND);
    CHECK(plugin);
    void (*allocate)(void **) = dlsym(plugin, "plugin_allocate");
    void (*release)(void *) = dlsym(plugin, "plugin_free");
    for (int i = 0; i < 1000; i++) {
        void *object;
        allocate(&object);
        release(object);
    }
    CHECK(dlclose(plugin) == 0);
    return unused;
}

CASE(unload_a_plugin_then_end_the_thread_and_fork)
{
    run_in_thread(use_plugin_then_unload, NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(EXIT_SUCCESS);
    wait_for_success(child);
}
