/* The address budgets of the policies that never reuse an address. What lies beyond them is kept
 * for the program to go on in, under policy=site.
 *
 * Small and large objects each have their own. Whoever chooses a program's sizes can use up
 * addresses quickly with large ones, and must not end the protection of the small ones that way. */
#pragma once

#include "base/compiler.h"

/* The most scans for one request. Other threads may take what one wins. */
#define RECLAIMS_MAX 8

enum budget_verdict {
    BUDGET_OPEN,    /* use fresh addresses */
    BUDGET_SPENT,   /* serve the request as policy=site does */
    BUDGET_REFUSED, /* fail the request */
};

/* Reads the process's limits. That is never done again, since a sandbox may forbid it. */
void budget_start(void);

/* The program has set a limit of its own. Async-signal-safe. */
void budget_note_limit(int resource, size_t bytes);

/* Counts addresses that were used up for one-time objects. */
void budget_charge(bool is_large, size_t size);

/* The same, where they lie outside the blocks and have never been used. */
void budget_charge_outside(bool is_large, size_t size);

/* For addresses that the collector has reclaimed. */
void budget_refund(bool is_large, size_t size);

/* All addresses that have been used, for whatever purpose. */
size_t addresses_used(void);

size_t budget_size(bool is_large);
size_t budget_used(bool is_large);
bool budget_is_spent(bool is_large);

/* The lower of the limits on addresses and on data. */
size_t budget_process_limit(void);

bool budget_has_room(bool is_large, size_t size);

/* What to do with a request that would use up `size` more bytes. That a budget is spent is
 * announced, and so is a request that is too large for one. Call with no lock held. */
enum budget_verdict budget_check(bool is_large, size_t size);
