/* Reports of a pointer that the program may not pass. Call with no lock held: a SIGABRT handler
 * may allocate. */
#pragma once

#include "base/text.h"

enum operation { OPERATION_FREE, OPERATION_REALLOC, OPERATION_USABLE_SIZE };

/* Works out what is wrong with `pointer`, says so in one line, and aborts. */
COLD _Noreturn void fault_report(enum operation operation, const void *pointer);

/* For a pointer that two threads freed at once, whatever has become of it since. */
COLD _Noreturn void fault_report_double_free(const void *pointer);

/* Adds " (site MODULE+0xOFFSET)", if the site is known. */
void fault_add_site(struct text *line, uint32_t site_number);
