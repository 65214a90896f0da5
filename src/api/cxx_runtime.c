#include "api/cxx_runtime.h"

#include "base/bits.h"
#include "os/log.h"
#include "os/symbol.h"
#include "site/probe.h"

#include <dlfcn.h>
#include <stdlib.h>

#define GET_NEW_HANDLER "_ZSt15get_new_handlerv"
#define THROW_BAD_ALLOC "_ZSt17__throw_bad_allocv"

static bool is_ours(const void *address)
{
    struct module ours;
    return module_find((uintptr_t)probe_stubs, &ours) && module_contains(&ours, (uintptr_t)address);
}

static void *find_in(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        return NULL;
    void *address = dlsym(handle, name);
    dlclose(handle);
    return is_ours(address) ? NULL : address;
}

/* Looks in `scope`, then among the caller's dependencies, then in any C++ library that is loaded.
 */
static cxx_function *find(void *scope, const char *name, const struct frame *frame)
{
    static const char *const libraries[] = {"libstdc++.so.6", "libc++.so.1"};
    void *address = dlsym(scope, name);
    struct module caller;
    if (!address && module_find(probe_see_through(frame->return_address), &caller) &&
        caller.map->l_name[0])
        address = find_in(caller.map->l_name, name);
    for (size_t i = 0; !address && i < COUNT_OF(libraries); i++)
        address = find_in(libraries[i], name);
    return (cxx_function *)address;
}

void cxx_handle_failure(const struct frame *frame)
{
    cxx_function *get_handler = find(RTLD_DEFAULT, GET_NEW_HANDLER, frame);
    cxx_function *handler = get_handler ? ((cxx_function * (*)(void)) get_handler)() : NULL;
    if (handler) {
        handler();
        return;
    }
    cxx_function *throw_bad_alloc = find(RTLD_DEFAULT, THROW_BAD_ALLOC, frame);
    if (throw_bad_alloc)
        throw_bad_alloc();
    log_message("operator new is out of memory, and no C++ library is loaded to throw");
    abort();
}

cxx_function *cxx_find_operator(const char *name, const struct frame *frame)
{
    return find(RTLD_NEXT, name, frame);
}

cxx_function *cxx_find_loaded_operator(const char *name)
{
    return (cxx_function *)symbol_find_beside(name, GET_NEW_HANDLER);
}

/* A program may define only the aligned form that its C++ library calls, which for libstdc++ is
 * aligned_alloc in GCC 12 and posix_memalign in GCC 14. The other form would give it our memory. */
static bool uses_posix_memalign(void)
{
    static _Atomic bool is_known, answer;
    if (!ACQUIRE(is_known)) {
        STORE(answer, !symbol_is_ours_first("posix_memalign"));
        PUBLISH(is_known, true);
    }
    return LOAD(answer);
}

void *cxx_allocate_aligned(size_t size, size_t alignment)
{
    alignment = max_size(power_of_two_above(alignment), sizeof(void *));
    if (size > PTRDIFF_MAX)
        return NULL;
    size = max_size(size, 1);
    if (!uses_posix_memalign())
        return aligned_alloc(alignment, align_up(size, alignment));
    void *object;
    return posix_memalign(&object, alignment, size) == 0 ? object : NULL;
}
