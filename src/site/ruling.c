#include "site/ruling.h"

#include "pool/object.h"

#include <string.h>

struct registry ruling_registry;

static struct ruling *ruling_of(const struct site *site)
{
    return site->ruling ? registry_at(&ruling_registry, site->ruling - 1, sizeof(struct ruling))
                        : NULL;
}

const struct rule_set *site_rules(const struct site *site)
{
    return site->ruling ? &ruling_of(site)->rules : NULL;
}

uint32_t ruling_add(uint32_t site_number, const struct site *parent, const struct call *call)
{
    const struct rule_set *inherited = site_rules(parent);
    const struct rule_set *own = call ? call->rules : NULL;
    if (!inherited && !own)
        return 0;
    struct ruling *ruling = registry_add(&ruling_registry, sizeof *ruling);
    if (!ruling)
        return RULING_FAILED;
    ruling->site = site_number;
    for (size_t i = 0; i < COUNT_OF(ruling->rules.bits); i++)
        ruling->rules.bits[i] = (inherited ? inherited->bits[i] : 0) | (own ? own->bits[i] : 0);
    return LOAD(ruling_registry.count);
}

static bool meets_another_rule(const struct site *site)
{
    return site->ruling &&
           (!site->parent->ruling ||
            memcmp(site_rules(site), site_rules(site->parent), sizeof(struct rule_set)) != 0);
}

struct site *site_under_rules(struct site *open, struct cursor cursor)
{
    struct site *site = site_look_ahead(open, cursor);
    while (site->call && site != open && !meets_another_rule(site))
        site = site->parent;
    return site->call ? site : open;
}

const struct site *site_settled(const struct site *node)
{
    const struct site *site = node;
    for (; node->call; node = node->parent)
        if (site_is_complete(node))
            site = node;
    return site;
}

/* Whether it is a one-time bucket of one site. The fast path serves from those, so their objects
 * are counted by the bucket. */
static bool bucket_counts_itself(const struct descriptor *bucket)
{
    return descriptor_kind(bucket) == KIND_ONCE_BUCKET && !LOAD(bucket->slot_sites);
}

void ruling_note_object(const struct site *site, const void *object, bool is_new)
{
    struct object found;
    bool is_counted =
        object_find(object, &found) == OBJECT_LIVE && bucket_counts_itself(found.head);
    if (is_new != is_counted)
        TALLY(ruling_of(site)->objects, (uint64_t)is_new - is_counted);
}

void ruling_note_bucket(const struct descriptor *bucket)
{
    struct ruling *ruling = ruling_of(site_numbered(LOAD(bucket->site)));
    if (ruling)
        TALLY(ruling->objects, LOAD(bucket->bump));
}

static void count_for_site(uint64_t *objects, uint32_t site_number, uint64_t count)
{
    const struct rule_set *set = site_rules(site_settled(site_numbered(site_number)));
    for (size_t i = 0; set && i < rules_count(); i++)
        objects[i] += rule_set_has(set, i) ? count : 0;
}

static bool count_held_bucket(struct descriptor *head, void *objects)
{
    if (bucket_counts_itself(head) && LOAD(head->current_for))
        count_for_site(objects, LOAD(head->site), LOAD(head->bump));
    return true;
}

void rules_count_objects(uint64_t *objects)
{
    lock_acquire(&sites_lock);
    for (uint32_t number = 0; number < LOAD(ruling_registry.count); number++) {
        const struct ruling *ruling = registry_at(&ruling_registry, number, sizeof *ruling);
        if (LOAD(ruling->objects))
            count_for_site(objects, ruling->site, LOAD(ruling->objects));
    }
    space_walk(count_held_bucket, objects);
    lock_release(&sites_lock);
}
