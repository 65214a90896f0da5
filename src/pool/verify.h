/* The heap verifier: checks every descriptor against the invariants that the headers state. It is
 * for tests, and is not part of the shared library. No thread may be inside the library. */
#pragma once

#include "space/descriptor.h"

struct flaw {
    const char *invariant; /* the invariant that does not hold; NULL if all do */
    const struct descriptor *run;
};

/* Checks the space, the pools and the hot queue. It empties the purge queue first. */
struct flaw pools_verify(void);

/* Whether `link` is on the list, and the list is sound as far as that. */
bool list_holds(const struct list *list, const struct link *link);

/* In a function that returns the invariant that is broken, or NULL. */
#define VERIFY(condition, invariant)                                                               \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return invariant;                                                                      \
    } while (0)
