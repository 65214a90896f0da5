/* The seam between the heap and the policies. Policies are consulted only on the slow paths; one
 * that must see everything says so in its needs. Each has a start function that reads the options,
 * and returns its part if it is wanted. A hook that is for one policy goes by the request's site.
 */
#pragma once

#include "base/needs.h"
#include "base/text.h"
#include "pool/object.h"
#include "site/fault.h"
#include "thread/request.h"

enum decision {
    DECISION_PASS,   /* leave it to the next policy, and then to the heap */
    DECISION_SERVED, /* here is the object, zeroed if that was asked for */
    DECISION_FAIL,   /* out of memory */
};

/* Any may be NULL. They run in the order in which they were added, with no lock held. */
struct hooks {
    /* May serve a request whose site is known, or mark it one-time. `heap` may be NULL. */
    enum decision (*allocate)(struct heap *heap, struct request *request, void **object);

    void (*allocated)(const struct request *request, void *object);

    /* realloc has left an object where it was, and `size` is what it was asked for. */
    void (*resized)(const struct object *object, size_t size);

    /* A live object is about to be freed; by a realloc, its contents have been moved already. */
    void (*freeing)(const struct object *object, const struct frame *frame);

    /* Has the first word on a pointer that free or realloc is about to reject. */
    void (*rejecting)(enum operation operation, const void *pointer, const struct frame *frame);

    /* For malloc_trim. */
    void (*trim)(void);

    /* Adds lines to the statistics, with statistics_add_field. */
    void (*add_statistics)(struct text *report);

    /* Around fork, outside all of the heap's locks. */
    void (*before_fork)(void);
    void (*after_fork)(bool in_child);
};

/* How the collector deals with a policy's objects outside the blocks. All but the first two run
 * with every lock held. */
struct outside_objects {
    void (*lock)(void);
    void (*unlock)(void);

    /* Starts a scan. `reach` may want the returned number of addresses, from `*start` on. */
    size_t (*begin)(uintptr_t *start);

    /* Whether a mapping that starts at this address holds such objects. */
    bool (*owns_mapping)(const char *start);

    /* Calls `visit` on all that may hold pointers, until it returns false. Returns whether it never
     * did. */
    bool (*walk)(bool (*visit)(const char *start, size_t size, bool is_live));

    /* Keeps an address from being reclaimed. If `is_live` and it is the first such pointer to a
     * freed object, this returns true, with that object's size and site. */
    bool (*reach)(const char *address, bool is_live, struct object *freed);

    /* After a complete scan: reclaims what was not reached, and returns the bytes. */
    size_t (*sweep)(bool unmaps);
};

struct policy_part {
    struct hooks hooks;
    struct needs needs;
    const struct outside_objects *outside;
};

#define HOOKS_MAX 8

struct policies {
    const struct hooks *hooks[HOOKS_MAX];
    size_t count;
    const struct outside_objects *outside; /* or NULL */
};

extern HIDDEN struct policies policies;

static inline void statistics_add_field(struct text *report, const char *name, uint64_t value)
{
    text_add(report, "\ncling:   ");
    text_add(report, name);
    text_add(report, "=");
    text_add_decimal(report, value);
}

#define POLICIES_CALL(hook, ...)                                                                   \
    for (size_t index_ = 0; index_ < policies.count; index_++)                                     \
        if (policies.hooks[index_]->hook)                                                          \
    policies.hooks[index_]->hook(__VA_ARGS__)
