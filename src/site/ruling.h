/* What the rules say of a site, and how many objects it has had. A node falls under the rules of
 * every call on its path. */
#pragma once

#include "rule/rule.h"
#include "site/site.h"

struct ruling {
    struct rule_set rules;
    uint32_t site;
    _Atomic uint64_t objects; /* but for those of one-time buckets that a thread still holds */
};

extern HIDDEN struct registry ruling_registry; /* a site's `ruling` is a number here, plus one */

/* The `ruling` for a node that is about to be added: zero if no rule applies, or RULING_FAILED if
 * there is no memory. The sites' lock is held. */
#define RULING_FAILED UINT32_MAX
uint32_t ruling_add(uint32_t site_number, const struct site *parent, const struct call *call);

/* The rules that a node falls under, or NULL. */
const struct rule_set *site_rules(const struct site *site);

/* A rule must hold from a site's first object, before it is known where its path ends. So this
 * follows the stack from an open site as if all on it were wrappers, and returns the last node that
 * meets another rule; or the open site. Call with no lock held. */
struct site *site_under_rules(struct site *open, struct cursor cursor);

/* The site that a node's objects are now known to belong to. It is the node itself, unless that was
 * reached in the way above and the path has since turned out to end earlier. */
const struct site *site_settled(const struct site *node);

/* Counts an object that a slow path has handed out at a site with rules. */
void ruling_note_object(const struct site *site, const void *object, bool is_new);

/* Counts the objects of a one-time bucket that a thread lets go of. */
void ruling_note_bucket(const struct descriptor *bucket);

/* Adds the objects that each rule has matched to `objects`, which has room for all rules. */
void rules_count_objects(uint64_t *objects);
