/* Takes words for pointers, and marks the suspects that they reach. A slot that is reached is
 * scrubbed, so that it leads on to nothing. The threads are stopped. */
#pragma once

#include "base/compiler.h"

struct tally {
    size_t scanned;  /* bytes */
    size_t dangling; /* freed bytes that are pointed to; each site has its share */
};

extern HIDDEN struct tally tally;

void marks_begin(void);

/* For memory that the program is using. */
void mark_from_live(const void *words, size_t size);

/* For what only a bug could read. A pointer there keeps memory withheld, but is not dangling. */
void mark_from_stale(const void *words, size_t size);

/* Call once every pointer has been seen. */
void marks_finish(void);
