#include "probed.h"

size_t planted;

__attribute__((destructor)) static void report_planted(void)
{
    report("planted", planted);
}
