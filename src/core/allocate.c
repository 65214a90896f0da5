#include "core/allocate.h"

#include "collect/collect.h"
#include "core/free.h"
#include "policy/policy.h"
#include "pool/budget.h"
#include "site/ruling.h"
#include "thread/serve.h"
#include "thread/tidy.h"

static void *serve(struct heap *heap, struct request *request)
{
    for (size_t i = 0; i < policies.count; i++) {
        void *object = NULL;
        if (policies.hooks[i]->allocate &&
            policies.hooks[i]->allocate(heap, request, &object) != DECISION_PASS)
            return object;
    }
    return request_serve(heap, request);
}

static NOINLINE void *serve_by_policy(struct heap *heap, struct request *request)
{
    void *object = serve(heap, request);
    for (int tries = 0; UNLIKELY(!object) && needs.collector && tries < RECLAIMS_MAX &&
                        collect_for_want_of(request->size);
         tries++)
        object = serve(heap, request);
    if (!object)
        return NULL;
    heap_count_request(heap, shape_is_large(request_shape(request)));
    request_finish(request, object);
    POLICIES_CALL(allocated, request, object);
    if (heap)
        heap_continue(heap);
    return object;
}

void *core_allocate(struct request *request)
{
    if (UNLIKELY(request->size > REQUEST_MAX || request->alignment > REQUEST_MAX))
        return NULL;
    if (UNLIKELY(needs.collector))
        collect_if_due();
    request->size += needs.spare_bytes;
    struct heap *heap = heap_of_this_thread();

    struct cursor cursor;
    struct cache_entry *entry = request_find_site(heap, request, &cursor);
    /* A request that a rule has taken past an open call must still help to classify that. */
    bool is_routine =
        heap && !needs.every_allocation && (!request->walked || request->walked == request->site);
    void *object = is_routine ? request_serve_from_bin(heap, request, entry) : NULL;
    if (!object)
        object = serve_by_policy(heap, request);
    if (UNLIKELY(request->site->ruling) && object)
        ruling_note_object(request->site, object, !request->moving);
    request->walked = NULL;
    request->cursor = NULL;
    core_check_for_races();
    return object;
}
