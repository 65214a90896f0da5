/* The sites of freed objects, for reports. A pool keeps its addresses, so the heap knows those. But
 * one-time memory loses its descriptors when it dies, so the latest of it is listed here. */
#pragma once

#include "pool/object.h"

/* If there is no memory for the list, reports lack those sites. */
void origins_start(void);

/* Call before the pointers to an object are invalidated. It takes no lock. */
void origin_note(const struct object *object);

/* The site of the object that was at an address, or zero. It may walk the whole heap. */
uint32_t origin_find(const char *address);
