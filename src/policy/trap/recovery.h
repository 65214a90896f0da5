/* on_trap=continue: lets the program use a freed object after all.
 *
 * The object gets fresh private pages, so a stale pointer still reaches no other object. A small
 * one that was freed lately gets its contents back, since a program that survives its bug without
 * sampling may not survive zeros. Only the latest objects stay open, which bounds the memory and
 * the mappings that a frequent bug can take. All of this runs under the lock. */
#pragma once

#include "policy/trap/window.h"

/* Call before a live object is freed. */
void recovery_keep_contents(const char *start, size_t size);

/* Whether the address is in one of the latest objects to be opened. Its pages may have been closed
 * again with the rest of their window. */
bool recovery_has_opened(const char *address);

/* Makes the pages of a freed object usable. Returns false if the kernel refuses. This alone may be
 * called by a handler that has interrupted the lock's holder. */
bool recovery_open(struct pages pages);

/* Counts an object among the latest to be opened, and closes the oldest. */
void recovery_note_opened(struct pages pages);

/* For the collector: calls `visit` on the contents that a stale pointer could be given, until it
 * returns false. */
bool recovery_walk(bool (*visit)(const char *start, size_t size, bool is_live));

/* For addresses that may get new objects. */
void recovery_forget(struct pages pages);
