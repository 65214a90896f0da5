/* Dead spans: blocks that will never be used again. However long, a span keeps two descriptors,
 * one at each end, and hardly any page tables. Private to space.c, whose lock it runs under. */
#pragma once

#include "space/descriptor.h"

void dead_add(struct descriptor *head, size_t blocks);
