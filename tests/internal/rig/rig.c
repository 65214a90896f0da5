#include "rig.h"

#include "core/allocate.h"
#include "core/fork.h"
#include "core/free.h"
#include "core/realloc.h"
#include "core/start.h"
#include "pool/census.h"
#include "thread/fast.h"
#include "thread/release.h"
#include "thread/verify.h"

#include <pthread.h>
#include <string.h>

static void refuse_option(struct text *line)
{
    REQUIRE(false, "%s", line->data);
}

static void after_fork_in_parent(void)
{
    core_after_fork(false);
}

static void after_fork_in_child(void)
{
    core_after_fork(true);
}

bool rig_start(const char *settings)
{
    options_set_defaults(&options);
    options_parse(&options, settings, refuse_option);
    if (!core_start((struct rebuilt){0}, refuse_option))
        return false;
    pthread_atfork(core_before_fork, after_fork_in_parent, after_fork_in_child);
    frame_rules_start();
    return true;
}

static void *allocate_quickly(const struct request *request)
{
    struct shape shape = request_shape(request);
    if (request->size > SMALL_MAX || shape_is_large(shape))
        return NULL;
    const struct site *root = request->root ? request->root : site_numbered(SITE_STACK);
    void *object = site_is_complete(root) ? fast_allocate_at(shape, root)
                                          : fast_allocate(shape, root->number, request->frame);
    return object && request->zero ? memset(object, 0, request->size) : object;
}

NOINLINE void *rig_allocate(struct wish wish)
{
    struct request request = {
        .size = wish.size,
        .alignment = wish.alignment,
        .zero = wish.zero,
        .frame = THIS_FRAME,
        .root = wish.site ? site_for_value(SITE_NAMED, wish.site) : NULL,
    };
    void *object = allocate_quickly(&request);
    if (!object)
        object = core_allocate(&request);
    KEEP_FRAME();
    return object;
}

void *rig_malloc(uintptr_t site, size_t size)
{
    return rig_allocate((struct wish){.site = site, .size = size});
}

void *rig_realloc(void *pointer, size_t size)
{
    void *object = core_reallocate_quickly(pointer, size);
    if (!object)
        object = core_reallocate(pointer, size, THIS_FRAME);
    KEEP_FRAME();
    return object;
}

void rig_free(void *pointer)
{
    if (!fast_free(pointer) && !release_one_time_quickly(pointer))
        core_free(pointer, THIS_FRAME);
    KEEP_FRAME();
}

size_t rig_usable_size(const void *pointer)
{
    size_t size = core_usable_size(pointer, THIS_FRAME);
    KEEP_FRAME();
    return size;
}

void rig_verify(void)
{
    struct flaw flaw = heaps_verify();
    REQUIRE(!flaw.invariant, "the verifier denies that %s (run at %p)", flaw.invariant,
            flaw.run ? descriptor_start(flaw.run) : NULL);
}

size_t rig_live_objects(void)
{
    struct census census = census_take();
    return census.small_objects + census.large_objects;
}
