/* The live objects that the audit has counted. The heap cannot stand in for this: it knows neither
 * the size that was asked for nor which process asked, and a large object's site may change once
 * its wrappers are known. The caller serialises all use. */
#pragma once

#include "base/compiler.h"

struct ledger_entry {
    const void *object; /* NULL in an empty entry */
    struct audit_site *site;
    size_t size;

    /* Zero in an object that realloc has moved. */
    uint32_t site_number;
    uint32_t size_class;  /* also zero unless its tags are sampled */
    uintptr_t tag_in_use; /* its first, if it was seen with any */
};

/* Ready when zeroed. */
struct ledger {
    struct ledger_entry *entries;
    size_t capacity, count;
};

/* NULL if the object is not there. An entry is valid until the next addition or removal. */
struct ledger_entry *ledger_find(const struct ledger *ledger, const void *object);

/* Adds an object with a size of zero. Returns NULL if there is no memory. */
struct ledger_entry *ledger_add(struct ledger *ledger, const void *object, struct audit_site *site);

void ledger_remove(struct ledger *ledger, struct ledger_entry *entry);

void ledger_clear(struct ledger *ledger);
