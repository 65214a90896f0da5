/* C++17's operator new and delete, under their mangled names. */
#include "api/cxx_runtime.h"
#include "api/entry.h"
#include "api/replaced.h"

#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#define NEW _Znwm
#define NEW_ARRAY _Znam
#define NEW_ALIGNED _ZnwmSt11align_val_t
#define NEW_ARRAY_ALIGNED _ZnamSt11align_val_t
#define DELETE _ZdlPv
#define DELETE_ARRAY _ZdaPv
#define DELETE_ALIGNED _ZdlPvSt11align_val_t
#define DELETE_ARRAY_ALIGNED _ZdaPvSt11align_val_t

EXPORT void *NEW(size_t size);
EXPORT void *NEW_ARRAY(size_t size);
EXPORT void *NEW_ALIGNED(size_t size, size_t alignment);
EXPORT void *NEW_ARRAY_ALIGNED(size_t size, size_t alignment);
EXPORT void DELETE(void *pointer);
EXPORT void DELETE_ARRAY(void *pointer);
EXPORT void DELETE_ALIGNED(void *pointer, size_t alignment);
EXPORT void DELETE_ARRAY_ALIGNED(void *pointer, size_t alignment);

OWN_NAME(own_new, _Znwm);
OWN_NAME(own_new_array, _Znam);
OWN_NAME(own_new_aligned, _ZnwmSt11align_val_t);
OWN_NAME(own_new_array_aligned, _ZnamSt11align_val_t);
OWN_NAME(own_delete, _ZdlPv);
OWN_NAME(own_delete_array, _ZdaPv);
OWN_NAME(own_delete_aligned, _ZdlPvSt11align_val_t);
OWN_NAME(own_delete_array_aligned, _ZdaPvSt11align_val_t);

/* Set once it is known that the program has replaced nothing. Until then, and for good otherwise,
 * each form calls the one that the standard says it does, and the site is found through those as
 * through any wrappers. */
static _Atomic bool all_are_ours;

static bool new_is_replaced(void)
{
    return IS_REPLACED(NEW, own_new) || IS_REPLACED(NEW_ARRAY, own_new_array) ||
           IS_REPLACED(NEW_ALIGNED, own_new_aligned) ||
           IS_REPLACED(NEW_ARRAY_ALIGNED, own_new_array_aligned);
}

static NOINLINE bool check_all_are_ours(void)
{
    static _Atomic bool any_is_replaced;
    if (LOAD(any_is_replaced))
        return false;
    bool replaced = malloc_is_replaced() || new_is_replaced() || IS_REPLACED(DELETE, own_delete) ||
                    IS_REPLACED(DELETE_ARRAY, own_delete_array) ||
                    IS_REPLACED(DELETE_ALIGNED, own_delete_aligned) ||
                    IS_REPLACED(DELETE_ARRAY_ALIGNED, own_delete_array_aligned);
    if (replaced)
        STORE(any_is_replaced, true);
    else
        STORE(all_are_ours, true);
    return !replaced;
}

static bool is_direct(void)
{
    return LIKELY(LOAD(all_are_ours)) || check_all_are_ours();
}

bool operators_are_replaced(void)
{
    return !is_direct();
}

/* One attempt; an alignment of zero is the default one. */
static void *attempt(size_t size, size_t alignment, const struct frame *frame)
{
    if (!malloc_is_replaced())
        return entry_allocate_slowly(size, power_of_two_above(alignment), false, frame);
    if (!alignment)
        return malloc(max_size(size, 1));
    return cxx_allocate_aligned(size, alignment);
}

static NOINLINE void *new_by_attempts(size_t size, size_t alignment, const struct frame *frame,
                                      bool is_array)
{
    if (!is_direct() && is_array)
        return alignment ? NEW_ALIGNED(size, alignment) : NEW(size);
    for (;;) {
        void *object = attempt(size, alignment, frame);
        if (object)
            return object;
        cxx_handle_failure(frame);
    }
}

static NOINLINE void *new_slowly(size_t size, size_t alignment, const struct frame *frame,
                                 bool is_array)
{
    void *object = !alignment && LOAD(all_are_ours) ? fast_allocate_rebuilt(size, frame) : NULL;
    return object ? object : new_by_attempts(size, alignment, frame, is_array);
}

ALWAYS_INLINE void *new_object(size_t size, size_t alignment, const struct frame *frame,
                               bool is_array)
{
    void *object =
        LIKELY(LOAD(all_are_ours)) ? entry_try(size, power_of_two_above(alignment), frame) : NULL;
    return LIKELY(object) ? object : IN_FRAME(new_slowly(size, alignment, frame, is_array));
}

void *NEW(size_t size)
{
    return new_object(size, 0, THIS_FRAME, false);
}

void *NEW_ARRAY(size_t size)
{
    return new_object(size, 0, THIS_FRAME, true);
}

void *NEW_ALIGNED(size_t size, size_t alignment)
{
    return new_object(size, alignment, THIS_FRAME, false);
}

void *NEW_ARRAY_ALIGNED(size_t size, size_t alignment)
{
    return new_object(size, alignment, THIS_FRAME, true);
}

/* C cannot catch what a new-handler or the program's own operator throws. So unless the first
 * attempt succeeds, the C++ library's operator of this name does the work, calling the plain one.
 */
static void *new_nothrow(const char *name, cxx_function *theirs, size_t size, size_t alignment,
                         const void *tag, const struct frame *frame)
{
    void *object = is_direct() ? entry_try(size, power_of_two_above(alignment), frame) : NULL;
    if (!object && (is_direct() || !new_is_replaced()))
        object = attempt(size, alignment, frame);
    if (object)
        return object;
    if (!theirs)
        theirs = cxx_find_operator(name, frame);
    if (!theirs)
        return attempt(size, alignment, frame);
    if (alignment)
        return ((void *(*)(size_t, size_t, const void *))theirs)(size, alignment, tag);
    return ((void *(*)(size_t, const void *))theirs)(size, tag);
}

/* A program with its own operator new needs the C++ library's at every call, so that is looked up
 * ahead. */
#define DEFINE_NEW_NOTHROW(name, alignment, ...)                                                   \
    static cxx_function *their##name;                                                              \
    __attribute__((constructor)) static void find##name(void)                                      \
    {                                                                                              \
        their##name = new_is_replaced() ? cxx_find_loaded_operator(#name) : NULL;                  \
    }                                                                                              \
    EXPORT void *name(__VA_ARGS__, const void *tag);                                               \
    void *name(__VA_ARGS__, const void *tag)                                                       \
    {                                                                                              \
        return IN_FRAME(new_nothrow(#name, their##name, size, alignment, tag, THIS_FRAME));        \
    }

DEFINE_NEW_NOTHROW(_ZnwmRKSt9nothrow_t, 0, size_t size)
DEFINE_NEW_NOTHROW(_ZnamRKSt9nothrow_t, 0, size_t size)
DEFINE_NEW_NOTHROW(_ZnwmSt11align_val_tRKSt9nothrow_t, alignment, size_t size, size_t alignment)
DEFINE_NEW_NOTHROW(_ZnamSt11align_val_tRKSt9nothrow_t, alignment, size_t size, size_t alignment)

/* Sizes are not checked: real programs pass wrong ones. */
#define DEFINE_DELETE(name, forward, ...)                                                          \
    EXPORT void name(__VA_ARGS__);                                                                 \
    void name(__VA_ARGS__)                                                                         \
    {                                                                                              \
        if (LIKELY(LOAD(all_are_ours)))                                                            \
            entry_free(pointer);                                                                   \
        else                                                                                       \
            forward;                                                                               \
    }

#define POINTER void *pointer // NOLINT(bugprone-macro-parentheses)
#define ALIGNMENT __attribute__((unused)) size_t alignment
#define SIZE __attribute__((unused)) size_t size
#define TAG __attribute__((unused)) const void *tag

// NOLINTBEGIN(readability-redundant-declaration)
DEFINE_DELETE(DELETE, free(pointer), POINTER)
DEFINE_DELETE(_ZdlPvm, DELETE(pointer), POINTER, SIZE)
DEFINE_DELETE(_ZdlPvRKSt9nothrow_t, DELETE(pointer), POINTER, TAG)
DEFINE_DELETE(DELETE_ARRAY, DELETE(pointer), POINTER)
DEFINE_DELETE(_ZdaPvm, DELETE_ARRAY(pointer), POINTER, SIZE)
DEFINE_DELETE(_ZdaPvRKSt9nothrow_t, DELETE_ARRAY(pointer), POINTER, TAG)
DEFINE_DELETE(DELETE_ALIGNED, free(pointer), POINTER, ALIGNMENT)
DEFINE_DELETE(_ZdlPvmSt11align_val_t, DELETE_ALIGNED(pointer, alignment), POINTER, SIZE, ALIGNMENT)
DEFINE_DELETE(_ZdlPvSt11align_val_tRKSt9nothrow_t, DELETE_ALIGNED(pointer, alignment), POINTER,
              ALIGNMENT, TAG)
DEFINE_DELETE(DELETE_ARRAY_ALIGNED, DELETE_ALIGNED(pointer, alignment), POINTER, ALIGNMENT)
DEFINE_DELETE(_ZdaPvmSt11align_val_t, DELETE_ARRAY_ALIGNED(pointer, alignment), POINTER, SIZE,
              ALIGNMENT)
DEFINE_DELETE(_ZdaPvSt11align_val_tRKSt9nothrow_t, DELETE_ARRAY_ALIGNED(pointer, alignment),
              POINTER, ALIGNMENT, TAG)
// NOLINTEND(readability-redundant-declaration)

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
