/* Lanes decide where an object goes. A busy site has windows of its own: its objects tend to die
 * together, and one number is then enough to name the site of a whole dead window. Until then a
 * site shares windows with others. All of this runs under the lock. */
#pragma once

#include "policy/trap/window.h"

/* Objects from this size on have private pages. The child of a fork needs its stacks, the
 * alternate signal stack included, before it has its sheets. */
#define SHARED_LIMIT (8 * KIB)

struct order {
    size_t size;
    size_t alignment; /* at least GRANULE */
    uint32_t site;
    uint32_t trace;
    bool is_private; /* it must not lie in a sheet */
    bool grows;      /* realloc is making it larger */
};

/* Whether the object gets a window to itself, and counts as large for the address budget. */
bool order_is_solitary(const struct order *order);

/* Returns NULL if there is no memory. Only private pages are known to be zero. */
char *lane_allocate(const struct order *order, bool *is_zero);

bool lane_resize(const struct placement *placement, size_t size);

void lane_free(const struct placement *placement);

/* The pages that live objects of a site have to themselves, and those of all sites. The second may
 * be asked without the lock. */
size_t lane_private_pages(uint32_t site);
size_t lanes_private_pages(void);
