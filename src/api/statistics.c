#include "api/statistics.h"

#include "api/start.h"
#include "collect/collect.h"
#include "os/process.h"
#include "policy/policy.h"
#include "pool/budget.h"
#include "pool/census.h"
#include "pool/hot_queue.h"
#include "site/ruling.h"
#include "space/meta.h"

#include <string.h>

/* Readers may rely on every field of a version. Adding one keeps the number. */
#define FORMAT_VERSION 1
#define FIELDS_SIZE 2048
#define RULE_LINE_SIZE 64 /* without the rule's text */

#define QUOTED(value) #value
#define VERSION_STRING(major, minor, patch) QUOTED(major) "." QUOTED(minor) "." QUOTED(patch)

static const struct {
    const char *name;
    size_t offset;
} fields[] = {
#define FIELD(name) {#name, offsetof(struct cling_stats, name)}
    FIELD(sites),
    FIELD(plain_sites),
    FIELD(wrappers),
    FIELD(unwound_sites),
    FIELD(sites_over_limit),
    FIELD(pools),
    FIELD(requests),
    FIELD(small_requests),
    FIELD(large_requests),
    FIELD(small_frees),
    FIELD(large_frees),
    FIELD(live_bytes),
    FIELD(resident_bytes),
    FIELD(hot_bytes),
    FIELD(address_space_bytes),
    FIELD(metadata_bytes),
    FIELD(probes),
    FIELD(scans),
    FIELD(failed_scans),
    FIELD(pause_microseconds),
    FIELD(longest_pause_microseconds),
    FIELD(reclaimed_bytes),
    FIELD(dangling_bytes),
};

_Static_assert(COUNT_OF(fields) * sizeof(uint64_t) == sizeof(struct cling_stats),
               "every field is printed");

/* Whether requests come as far as this node, and it lies no further than their site. */
static bool site_is_reached(const struct site *site)
{
    for (site = site->parent; site->call; site = site->parent)
        if (LOAD(site->role) != ROLE_WRAPPER && LOAD(site->role) != ROLE_ROOT)
            return false;
    return true;
}

static void count_sites(struct cling_stats *stats)
{
    lock_acquire(&sites_lock);
    for (uint32_t number = SITES_BUILT_IN; options.pools && number < sites_count(); number++) {
        const struct site *site = site_numbered(number);
        if (!site->call || !site_is_reached(site))
            continue;
        if (LOAD(site->role) == ROLE_WRAPPER)
            stats->wrappers++;
        else if (site->wrappers > 0)
            stats->unwound_sites++;
        else
            stats->plain_sites++;
    }
    lock_release(&sites_lock);
    stats->plain_sites += !options.pools;
    stats->sites = stats->plain_sites + stats->unwound_sites;
}

struct cling_stats statistics_take(void)
{
    struct cling_stats stats = {0};
    if (!library_ensure_started())
        return stats;
    struct census census = census_take();
    heaps_count_requests(&stats.small_requests, &stats.large_requests);
    count_sites(&stats);
    stats.sites_over_limit = sites_overflows();
    stats.pools = pools_created();
    stats.requests = stats.small_requests + stats.large_requests;
    stats.small_frees = stats.small_requests - min_size(census.small_objects, stats.small_requests);
    stats.large_frees = stats.large_requests - min_size(census.large_objects, stats.large_requests);
    stats.live_bytes = census.small_bytes + census.large_bytes;
    stats.resident_bytes = census.resident_bytes;
    stats.hot_bytes = hot_queue_bytes();
    stats.address_space_bytes = addresses_used();
    stats.metadata_bytes = census.descriptor_bytes + meta_bytes();
    stats.probes = probes_planted();
    collector_add_statistics(&stats);
    return stats;
}

static void add_rules(struct text *report, uint64_t *objects)
{
    rules_count_objects(objects);
    for (size_t i = 0; i < rules_count(); i++) {
        text_add(report, "\ncling:   rule ");
        text_add_printable(report, rule_numbered(i)->text, strlen(rule_numbered(i)->text));
        text_add(report, " objects=");
        text_add_decimal(report, objects[i]);
    }
}

/* In one piece, so that the reports of several processes do not mix. */
void statistics_print(line_sink *print)
{
    struct cling_stats stats = statistics_take();
    char buffer[FIELDS_SIZE];
    size_t size = sizeof buffer;
    for (size_t i = 0; i < rules_count(); i++)
        size += strlen(rule_numbered(i)->text) + RULE_LINE_SIZE;
    uint64_t *objects =
        rules_count() ? meta_allocate(rules_count() * sizeof *objects + size) : NULL;
    struct text report =
        objects ? (struct text){(char *)(objects + rules_count()), size, 0} : TEXT_IN(buffer);
    text_add(&report, "cling: statistics version=");
    text_add_decimal(&report, FORMAT_VERSION);
    text_add(&report, " pid=");
    text_add_decimal(&report, (uint64_t)process_id());
    text_add(&report, " policy=");
    options_add_policy(&report, sites_default_policy());
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        uint64_t value;
        memcpy(&value, (const char *)&stats + fields[i].offset, sizeof value);
        statistics_add_field(&report, fields[i].name, value);
    }
    POLICIES_CALL(add_statistics, &report);
    if (objects)
        add_rules(&report, objects);
    print(&report);
    meta_free(objects);
}

EXPORT void cling_get_stats(struct cling_stats *stats, size_t size)
{
    struct cling_stats known = statistics_take();
    memset(stats, 0, size);
    memcpy(stats, &known, min_size(size, sizeof known));
}

EXPORT const char *cling_version(void)
{
    return VERSION_STRING(CLING_VERSION_MAJOR, CLING_VERSION_MINOR, CLING_VERSION_PATCH);
}
