/* Reading files. A failure is a negated error number. */
#pragma once

#include "base/compiler.h"

/* Returns a descriptor. A pipe or device, which might never end, is ESPIPE. */
long file_open_regular(const char *path, size_t *size);

/* Returns the bytes read, which are fewer only at the end of the file. */
long file_read(long descriptor, char *buffer, size_t size);
/* The same for a short file of /proc, by its name in a folder or under AT_FDCWD. */
long file_read_short(long folder, const char *path, char *buffer, size_t size);
void file_close(long descriptor);
