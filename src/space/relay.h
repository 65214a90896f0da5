/* Dead pages that move on to unused addresses. A policy that never reuses an address needs a steady
 * supply of pages, and moving a stretch of them costs about a sixth of purging it and faulting in
 * another. A stretch that has been given pages is a mapping of its own until it has none again. */
#pragma once

#include "space/descriptor.h"

/* Stretches have this size and alignment, so that none lies in two mappings. */
#define RELAY_SIZE (256 * KIB)
#define RELAY_BLOCKS (RELAY_SIZE / BLOCK_SIZE)

/* Clears the pages of a dead stretch, and moves them. */
enum vm_move_result relay_move(char *target, char *source);

/* For whole stretches that have no pages any more. The space is locked. */
void relay_rejoin(char *start, size_t size);
