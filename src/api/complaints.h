/* What the library had to say of its settings. It is kept, so that clingctl can show it later:
 * standard error is often lost, and servers overwrite their environment. */
#pragma once

#include "base/text.h"

/* Prints a line on standard error, and keeps it if there is room. Only for start-up. */
void complain_of_setting(struct text *line);
