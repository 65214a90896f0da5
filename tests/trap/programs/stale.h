#pragma once

#include "cases.h"

// Whether reading this byte would fault. The kernel tries it, so the process lives on.
bool traps(const void *address);

// An object whose bytes all hold `value`.
char *filled(size_t size, int value);

// Frees an object and returns the stale pointer, of which the compiler then knows nothing.
char *freed(void *object);

void read_byte(const char *address);
void write_byte(char *address);

// Allocates and frees this many objects.
void churn(size_t count, size_t size);

// A table of pointers outside the heap.
char **table_of(size_t count);

// Proportional set size plus page tables.
size_t physical_memory(void);
size_t physical_growth_since(size_t before);
