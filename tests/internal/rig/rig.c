#include "rig.h"

#include "core/dispatch.h"
#include "os/options.h"
#include "policy/context/context.h"
#include "policy/once/once.h"
#include "policy/trap/trap.h"
#include "policy/zero/zero.h"
#include "pool/census.h"
#include "thread/fast.h"
#include "thread/verify.h"

#include <pthread.h>
#include <string.h>

static void refuse_option(struct text *line)
{
    REQUIRE(false, "%s", line->data);
}

static void after_fork_in_parent(void)
{
    dispatch_after_fork(false);
}

static void after_fork_in_child(void)
{
    dispatch_after_fork(true);
}

bool rig_start(const char *settings)
{
    options_set_defaults(&options);
    options_parse(&options, settings, refuse_option);
    if (!dispatch_start())
        return false;
    context_policy_start();
    trap_policy_start();
    once_policy_start();
    zero_policy_start();
    pthread_atfork(dispatch_before_fork, after_fork_in_parent, after_fork_in_child);
    frame_rules_start();
    return true;
}

static void *allocate_quickly(const struct request *request)
{
    if (request->alignment || request->size >= this_thread.fast_limit)
        return NULL;
    const struct site *root = request->root ? request->root : site_numbered(SITE_STACK);
    struct bin *bin;
    void *object;
    if (LOAD(root->role) == ROLE_ROOT) {
        object = fast_allocate(request->size, LOAD(root->through), request->frame, &bin);
    } else {
        bin = fast_bin(this_thread.heap, site_key_of(root->number, 0), request->size);
        object = bin ? fast_take(this_thread.heap, bin) : NULL;
    }
    if (!object && bin)
        object = dispatch_refill(bin);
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
        object = dispatch_allocate(&request);
    KEEP_FRAME();
    return object;
}

void *rig_malloc(uintptr_t site, size_t size)
{
    return rig_allocate((struct wish){.site = site, .size = size});
}

void *rig_realloc(void *pointer, size_t size)
{
    void *object = fast_resize(pointer, size);
    if (!object)
        object = dispatch_reallocate(pointer, size, THIS_FRAME);
    KEEP_FRAME();
    return object;
}

void rig_free(void *pointer)
{
    if (!fast_free(pointer))
        dispatch_free(pointer, THIS_FRAME);
    KEEP_FRAME();
}

size_t rig_usable_size(const void *pointer)
{
    size_t size = dispatch_usable_size(pointer, THIS_FRAME);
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
