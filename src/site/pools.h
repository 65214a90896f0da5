/* The pools that a site has for all threads. */
#pragma once

#include "site/site.h"

/* The site's pool for a request, made if need be; NULL if there is no memory. */
struct pool *site_pool(struct site *site, struct shape shape);

/* One-time memory would be too dear for large objects where address space is limited. So one from
 * the `open` site gets a provisional pool, of the `full` site that site_resolve_fully found. When
 * the real site turns out to lie between the two, its pool takes over the provisional ranges. */
struct pool *site_provisional_pool(struct site *open, struct site *full, struct shape shape);
