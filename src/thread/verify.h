/* The thread heaps' part of the verifier; see pool/verify.h. */
#pragma once

#include "pool/verify.h"

/* pools_verify, and then that the heaps and the buckets agree on who owns what. */
struct flaw heaps_verify(void);
