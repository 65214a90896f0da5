/* Pages that have several addresses, and addresses that fault. Spans are whole pages. */
#pragma once

#include "base/compiler.h"

#include <sys/mman.h>

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

/* Maps zeroed memory that can be aliased, where the kernel likes; NULL if it will not. A child
 * shares it. */
char *alias_create(size_t size);

/* Moves such memory to `target`, replacing what is there. From then on no child inherits it, or
 * any alias of it. */
bool alias_settle(char *target, char *source, size_t size);

/* Makes the pages at `source` appear at `target` too. */
bool alias_map(char *target, char *source, size_t size);

/* Fills in the page table, which is cheaper than a fault for each page. */
void alias_populate(char *start, size_t size);

/* Gives back the physical memory, under all its addresses. */
void alias_purge(char *start, size_t size);

/* Whether the kernel has guard markers, for aliases too. */
bool guard_has_markers(void);

/* Each of these makes any access fault. */
bool guard_mark(char *start, size_t size);    /* splits no mapping, and purges private pages */
bool guard_protect(char *start, size_t size); /* may split a mapping in three */
bool guard_seal(char *start, size_t size);    /* replaces mappings, and frees their page tables */
