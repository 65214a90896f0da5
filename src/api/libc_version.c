#include "api/libc_version.h"

#include <gnu/libc-version.h>
#include <string.h>

bool libc_checks_aligned_alloc(void)
{
    return strverscmp(gnu_get_libc_version(), "2.38") >= 0;
}
