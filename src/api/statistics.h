/* The statistics of cling.h, as text. */
#pragma once

#include "os/options.h"

#include <cling.h>

struct cling_stats statistics_take(void);

void statistics_print(line_sink *print);
