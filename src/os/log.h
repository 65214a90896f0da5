/* The library's output. Each write opens its file anew, since the program may close and reuse any
 * descriptor. All of this is async-signal-safe. */
#pragma once

#include "base/text.h"

/* Makes a PATH option absolute, so that a later chdir does not move the file. */
void log_anchor_path(char *path);

/* Keeps a spare descriptor of log_path, for a program that gives up the right to open it. The file
 * is created for this only if statistics are sure to follow. */
void log_start(void);

/* Creates the file that a PATH option names, with %p replaced, to read and write. A name that is
 * taken gets a suffix. Returns a descriptor, or a negated error number after saying so on standard
 * error. */
long log_create(const char *path);

void log_complain_of_file(const char *name, long error);

/* Ends `text` with a newline and writes it, in one piece, to log_path or else standard error. */
void log_line(struct text *text);

/* The same, but always to standard error. */
void log_line_to_stderr(struct text *text);

/* log_line() of "cling: " and a message. */
void log_message(const char *message);
