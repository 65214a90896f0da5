/* The address budget of the policies that never reuse an address. What lies beyond it is kept for
 * the program to go on in, under policy=site. */
#pragma once

#include "base/compiler.h"

enum budget_verdict {
    BUDGET_OPEN,    /* use fresh addresses */
    BUDGET_SPENT,   /* serve the request as policy=site does */
    BUDGET_REFUSED, /* fail the request */
};

void budget_start(void);

/* Counts addresses that were used up outside the blocks. */
void budget_charge(size_t size);

size_t budget_used(void);
bool budget_has_room(size_t size);

/* What to do with a request that would use up `size` more bytes. The first BUDGET_SPENT is
 * announced, and from then on there is no other answer. Call with no lock held. */
enum budget_verdict budget_check(size_t size);
