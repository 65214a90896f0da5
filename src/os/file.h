/* Reading a file whole. Each returns a negated error number if it fails. */
#pragma once

#include "base/compiler.h"

/* Returns a descriptor. A pipe or device, which might never end, is ESPIPE. */
long file_open_regular(const char *path, size_t *size);

/* Returns the bytes read, which are fewer only at the end of the file. */
long file_read(long descriptor, char *buffer, size_t size);
