/* Places and maps the heap and the meta-heap, stepping over whatever is in the way. Private to this
 * folder, and run under the space's lock. */
#pragma once

#include "space/space.h"

static inline size_t carved_blocks(void)
{
    return LOAD(space.carved) / BLOCK_SIZE;
}

/* Makes sure that more than `blocks` mapped blocks follow the carved ones. */
bool planes_make_room(size_t blocks);
/* Makes sure that a mapped small block lies below the carved ones. */
bool planes_make_small_room(void);
/* Carves blocks for which there is room, as a run with only `blocks` set. */
struct descriptor *planes_take_blocks(size_t blocks);
