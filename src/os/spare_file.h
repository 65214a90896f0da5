/* The one descriptor that the library may hold. The program can close it and reuse its number, so
 * it is checked before each use, and never closed. */
#pragma once

/* Takes over a descriptor, at start-up. Only a regular file is kept. */
void spare_file_keep(long descriptor);

/* A descriptor of that file, or a negative number. This is async-signal-safe. */
long spare_file_descriptor(void);
