#include "site/fault.h"

#include "os/log.h"
#include "os/module.h"
#include "pool/object.h"
#include "site/site.h"

#include <stdlib.h>

#define LINE_SIZE 768

void fault_add_site(struct text *line, uint32_t site_number)
{
    const struct site *site = site_number ? site_numbered(site_number) : NULL;
    while (site && site->callers > 0)
        site = site->parent;
    /* A large object's path may run on through calls that are not known to be wrappers. */
    for (const struct site *inner = site; inner && inner->call; inner = inner->parent)
        if (LOAD(inner->role) != ROLE_WRAPPER && LOAD(inner->role) != ROLE_ROOT)
            site = inner;
    if (!site || !site->call || LOAD(site->call->unloaded))
        return;
    text_add(line, " (site ");
    module_add_location(line, site->call->address);
    text_add(line, ")");
}

static _Noreturn void report(enum operation operation, const void *pointer, enum object_state state,
                             const struct object *object)
{
    static const char *const operations[] = {"free", "realloc", "malloc_usable_size"};
    const char *fault = pointer_is_invalidated((uintptr_t)pointer) ? "invalidated"
                        : state == OBJECT_FOREIGN                  ? "foreign"
                        : state == OBJECT_NEVER_ISSUED             ? "never-issued"
                        : pointer != object->start                 ? "interior"
                                                                   : "freed";
    char buffer[LINE_SIZE];
    struct text line = TEXT_IN(buffer);
    text_add(&line, "cling: ");
    if (operation == OPERATION_FREE && state == OBJECT_FREED && pointer == object->start) {
        text_add(&line, "double free of ");
    } else {
        text_add(&line, operations[operation]);
        text_add(&line, " of ");
        text_add(&line, fault);
        text_add(&line, " pointer ");
    }
    text_add_hex(&line, (uintptr_t)pointer);
    fault_add_site(&line, object_site(object));
    if (state == OBJECT_FOREIGN)
        text_add(&line, " (not from this heap; if it is glibc's, from a plugin loaded with "
                        "RTLD_DEEPBIND, link that plugin with -lcling)");
    log_line(&line);
    abort();
}

void fault_report(enum operation operation, const void *pointer)
{
    struct object object;
    uintptr_t bit = pointer_is_invalidated((uintptr_t)pointer) ? POINTER_INVALID_BITS : 0;
    enum object_state state = object_search((void *)((uintptr_t)pointer ^ bit), &object);
    /* If it is live by now, it was freed when the caller looked. */
    report(operation, pointer, state == OBJECT_LIVE ? OBJECT_FREED : state, &object);
}

void fault_report_double_free(const void *pointer)
{
    struct object object;
    object_search(pointer, &object);
    object.start = (char *)pointer;
    report(OPERATION_FREE, pointer, OBJECT_FREED, &object);
}
