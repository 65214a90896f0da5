/* All that clingctl reads of a process from outside, as far as headers declare it.
 *
 * A note of entries is a list. Each entry is a name with a NUL, a size in ULEB128, and a value:
 *
 *   @variable   its distance from the value itself, in 32 bits
 *   =CONSTANT   in ULEB128, as are those below
 *   :struct     zero
 *   .member     its offset in the last struct
 *
 * Offsets and sizes may change freely, and entries may be added. FORMAT rises when a reader of the
 * last one would find every name and still get a wrong answer.
 *
 * The notes must end within the library's first page, which is all that a core dump has of it. */
#include "api/start.h"
#include "os/describe.h"
#include "policy/nullify/recent.h"
#include "policy/trap/area.h"
#include "policy/trap/window.h"
#include "pool/object.h"
#include "site/ruling.h"
#include "thread/heap.h"

#include <cling.h>
#include <elf.h>

enum { FORMAT = 1 };

#define NOTE_OF_BITS (NOTE_OF_ENTRIES + 1)
#define BITS_NAME_SIZE 16

/* A bit-field has no offset. So it gets a note of its own, with its name and a struct in which only
 * its bits are set. */
#define BITS(type, member)                                                                         \
    __attribute__((section(NOTE_SECTION), used, aligned(4))) static const struct {                 \
        Elf64_Nhdr header;                                                                         \
        char owner[8], name[BITS_NAME_SIZE];                                                       \
        struct type mask __attribute__((packed));                                                  \
    } type##_##member##_bits = {                                                                   \
        {sizeof NOTE_OWNER, BITS_NAME_SIZE + sizeof(struct type), NOTE_OF_BITS},                   \
        NOTE_OWNER,                                                                                \
        #type "." #member,                                                                         \
        {.member = -1}}

BITS(entry, kind);
BITS(entry, value);
BITS(record, state);
BITS(record, size);

/* The name of a choice is followed by a blank and the choices. */
ALWAYS_INLINE void describe_options(void)
{
    VARIABLE("options", options);
    STRUCT(options);
#define FLAG(name, ...) MEMBER(options, name);
#define NUMBER(name, ...) MEMBER(options, name);
#define SIZE(name, ...) MEMBER(options, name);
#define PATH(name, ...) MEMBER(options, name);
#define CHOICE(name, choices, ...)                                                                 \
    ENTRY("." #name " " choices, sizeof options.name, offsetof(struct options, name));
#include "os/options.def"
}

ALWAYS_INLINE void describe_rules(void)
{
    VARIABLE("rules", rules.all);
    VARIABLE("rule_count", rules.count);
    VARIABLE("rulings", ruling_registry);
    STRUCT(rule);
    MEMBER(rule, text);
    MEMBER(rule, policy);
    MEMBER(rule, is_stale);
    STRUCT(ruling);
    MEMBER(ruling, rules);
    MEMBER(ruling, site);
    MEMBER(ruling, objects);
}

ALWAYS_INLINE void describe_space(void)
{
    VARIABLE("descriptors", space.descriptors);
    VARIABLE("carved", space.carved);
    VARIABLE("lowest", space.lowest);
    VARIABLE("capacity", space.capacity);
    CONSTANT(BLOCK_SIZE);
    CONSTANT(SMALL_BLOCK_SIZE);
    CONSTANT(SMALL_PAGE);
    CONSTANT(BUCKET_BLOCKS_MAX);
    CONSTANT(PENDING_MASK);
    CONSTANT(KIND_BUCKET);
    CONSTANT(KIND_ONCE_BUCKET);
    CONSTANT(KIND_RANGE);
    CONSTANT(KIND_COLD);
    CONSTANT(KIND_DEAD);
    CONSTANT(KIND_WITHHELD);
    CONSTANT(KIND_VACANT);
    CONSTANT(KIND_UNMAPPED);
    STRUCT(descriptor);
    MEMBER(descriptor, state);
    MEMBER(descriptor, start);
    MEMBER(descriptor, used);
    MEMBER(descriptor, current_for);
    MEMBER(descriptor, slot_size);
    MEMBER(descriptor, bump);
    MEMBER(descriptor, free_slots);
    MEMBER(descriptor, range.extent);
    MEMBER(descriptor, kind);
    MEMBER(descriptor, site);
    MEMBER(descriptor, withheld);
    MEMBER(descriptor, blocks);
    MEMBER(descriptor, slot_sites);
    MEMBER(descriptor, dirty);
    MEMBER(descriptor, once.page_slots);
}

ALWAYS_INLINE void describe_sites(void)
{
    VARIABLE("sites", site_registry);
    CONSTANT(SITE_STACK);
    CONSTANT(SITE_NAMED);
    CONSTANT(SITE_OVERFLOW);
    CONSTANT(SITE_SINGLE);
    CONSTANT(ROLE_OPEN);
    CONSTANT(ROLE_WRAPPER);
    CONSTANT(ROLE_CALLER);
    CONSTANT(ROLE_ROOT);
    STRUCT(site);
    MEMBER(site, parent);
    MEMBER(site, call);
    MEMBER(site, policy);
    MEMBER(site, wrappers);
    MEMBER(site, callers);
    MEMBER(site, role);
    MEMBER(site, ruling);
    MEMBER(site, dangling_bytes);
    STRUCT(call);
    MEMBER(call, address);
    MEMBER(call, unloaded);
}

ALWAYS_INLINE void describe_counts(void)
{
    CONSTANT(PROBE_COUNT);
    CONSTANT(REGISTRY_FIRST_BITS);
    STRUCT(registry);
    MEMBER(registry, count);
    MEMBER(registry, chunks);
    STRUCT(heap);
    MEMBER(heap, countdown);
    MEMBER(heap, small_requests);
    MEMBER(heap, large_requests);
}

ALWAYS_INLINE void describe_trap(void)
{
    VARIABLE("trapping", object_custom_head.custom);
    CONSTANT(DIRECTORY_SPAN);
    CONSTANT(WINDOW_SIZE);
    CONSTANT(GRANULE);
    CONSTANT(ENTRY_LIVE);
    CONSTANT(RECORD_LIVE);
    STRUCT(entry);
    STRUCT(record);
    STRUCT(window);
    MEMBER(window, object_size);
    MEMBER(window, is_solitary);
    MEMBER(window, next_page);
    MEMBER(window, live_objects);
    MEMBER(window, site);
    MEMBER(window, sites);
    MEMBER(window, records);
}

ALWAYS_INLINE void describe_nullify(void)
{
    STRUCT(logger);
    MEMBER(logger, next);
    MEMBER(logger, counts[COUNT_TABLES]);
    MEMBER(logger, counts[COUNT_LOGGED]);
    MEMBER(logger, counts[COUNT_DUPLICATES]);
    MEMBER(logger, counts[COUNT_INVALIDATED]);
    MEMBER(logger, counts[COUNT_STALE]);
    STRUCT(recent);
    MEMBER(recent, overwritten);
    MEMBER(recent, count);
    MEMBER(recent, stores);
    STRUCT(store);
    MEMBER(store, location);
}

ALWAYS_INLINE void describe_library(void)
{
    CONSTANT(FORMAT);
    ENTRY("=MAJOR", 0, CLING_VERSION_MAJOR);
    ENTRY("=MINOR", 0, CLING_VERSION_MINOR);
    ENTRY("=PATCH", 0, CLING_VERSION_PATCH);
    VARIABLE("is_ready", library_is_ready);
}

DESCRIBE(describe_library(); describe_options(); describe_rules(); describe_space();
         describe_sites(); describe_counts(); describe_trap(); describe_nullify())
