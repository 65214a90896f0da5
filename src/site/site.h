/* Sites. A site is a path of return addresses: malloc's, and one more for each wrapper above it.
 * Under policy=context the path goes on through some more callers.
 *
 * Paths form a trie, whose edges are the entries of one hash table. Nodes are never freed, and
 * their numbers never reused. */
#pragma once

#include "pool/pool.h"
#include "site/cursor.h"
#include "site/path.h"
#include "site/table.h"
#include "space/registry.h"

/* The nodes that exist from the start. */
enum {
    SITE_NONE,
    SITE_STACK,    /* the root of ordinary paths */
    SITE_NAMED,    /* the parent of the sites that programs name */
    SITE_TOKEN,    /* the parent of roots made from allocation tokens */
    SITE_CONTEXT,  /* the parent of roots made from compiled-in contexts */
    SITE_OVERFLOW, /* stands for any site that could not be added; always open */
    SITE_SINGLE,   /* stands for every site under pools=0 */
    SITES_BUILT_IN,
};

enum role {
    ROLE_OPEN,          /* not classified yet: its small objects get one-time memory */
    ROLE_PLAIN,         /* the path ends here */
    ROLE_AT_BOUND,      /* it ends at a wrapper, because of unwind_depth */
    ROLE_NO_FRAME_RULE, /* it ends for want of unwind information */
    ROLE_WRAPPER,       /* the path goes on */
    ROLE_CALLER,        /* it goes on past the site, for its context */
    ROLE_ROOT,          /* paths start here */
};

struct site {
    /* Fixed. */
    _Alignas(CACHE_LINE) struct site *parent; /* nearer to malloc */
    struct call *call;                        /* NULL in a root */
    uint32_t number;
    uint8_t policy;       /* of its pools: the strictest of the process's and its rules' */
    uint8_t wrappers;     /* passed on the way here */
    uint8_t callers;      /* passed beyond the site */
    uint8_t libc_callers; /* those of them that a site in libc has before the path leaves libc */
    bool is_exact;        /* the compiler has named the path, so it needs no callers */
    bool in_loader;       /* the site is in the dynamic loader, or above it */

    /* Set before the role says that the path goes on. */
    bool is_recursive; /* a function is on the path twice */
    struct frame_rule frame_rule;

    _Atomic uint8_t role;
    _Atomic bool has_many_sizes;
    _Atomic uint8_t classes[2];       /* the first size classes that it was asked for */
    _Atomic uint8_t first_objects;    /* that sampling has seen */
    _Atomic uint8_t waited;           /* objects that it had while a heap was young */
    uint32_t ruling;                  /* fixed, and zero without rules; see ruling.h */
    _Atomic(struct path_word *) path; /* see path.h */
    _Atomic(struct pool *) pools;     /* newest first */
    _Atomic uint8_t one_time_units[SMALL_CLASSES]; /* what each class has had before its pool */

    _Atomic size_t dangling_bytes; /* freed, and pointed to at the latest scan */

    /* Under the sites' lock. */
    uint32_t first_child, sibling;
    uint32_t next;                   /* of the same call */
    struct provisional *provisional; /* see pools.h */
};

extern HIDDEN struct table site_table;
extern HIDDEN struct registry site_registry;

/* Returns false if there is no memory. */
bool sites_start(void);

/* Sets the policy that every site inherits. Call before any is resolved. */
void sites_set_default_policy(enum policy policy);
enum policy sites_default_policy(void);

static inline struct site *site_numbered(uint32_t number)
{
    return registry_at(&site_registry, number, sizeof(struct site));
}

/* The site in whose pools a node's objects lie. */
static inline struct site *site_with_pools(struct site *node)
{
    return LIKELY(options.pools) ? node : site_numbered(SITE_SINGLE);
}

/* A node's child, or NULL. */
ALWAYS_INLINE struct site *site_find(const struct site *parent, uintptr_t address)
{
    uint32_t number = table_lookup(table_view(&site_table), address, parent->number);
    return LIKELY(number) ? site_numbered(number) : NULL;
}

uint32_t sites_count(void);

/* Requests that got SITE_OVERFLOW. */
size_t sites_overflows(void);

/* The node for `value` under SITE_NAMED, which is a site, or under SITE_TOKEN or SITE_CONTEXT,
 * which is a root. */
struct site *site_for_value(uint32_t parent, uintptr_t value);

/* The first node of a path under a root, which this does not classify. */
struct site *site_first(struct site *root, uintptr_t return_address);

bool site_is_in_libc(const struct site *node);

/* The wrappers on the way to a node that were taken for one only by their many sizes. It is not
 * kept in the node, which may be added before they are classified. */
unsigned site_guesses(const struct site *site);

/* Follows the path from `cursor` under a root, adding nodes, and leaves the cursor at its end. The
 * site may be open. Call these with no lock held. */
struct site *site_resolve(struct site *root, struct cursor *cursor);

/* Goes on from an open site as if everything unclassified were a wrapper. That separates at least
 * as much as any verdict will. */
struct site *site_look_ahead(struct site *site, struct cursor cursor);

/* The same, and completes the last node. The result is still open if only a verdict can tell
 * where the site ends, if the stack cannot be walked just now, or past the limit on sites. */
struct site *site_resolve_fully(struct site *site, struct cursor cursor);

/* Notes the size class of a new object. A site that serves several is taken for a wrapper, since
 * that is all that shows of one that returns through an argument. Returns whether it just was. */
bool site_note_class(struct site *site, unsigned size_class);

/* For a module whose record the loader frees. Other code that is loaded at its address will get
 * sites of its own. */
void sites_forget_module(const void *record);

/* Whether objects of this site are known to belong together. */
static inline bool site_is_complete(const struct site *site)
{
    enum role role = (enum role)ACQUIRE(site->role);
    return role >= ROLE_PLAIN && role <= ROLE_NO_FRAME_RULE;
}
