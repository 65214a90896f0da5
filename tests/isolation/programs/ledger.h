/* Records every claim(), outside the heap under test, and reports how the claims overlapped. */
#ifndef LEDGER_H
#define LEDGER_H

/* Prints one line: the label, then these counts of objects.
 *   objects  all that were claimed
 *   shared   that overlap an object of another type
 *   shifted  that overlap an object which starts at another address
 *   reused   that start where another object of their own type did */
void ledger_report(const char *label);

#endif
