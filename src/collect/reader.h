/* Reads the program's memory through the kernel, since any of it may be protected or sparse, and
 * lists its mappings. Each function that returns a bool returns false if it has missed something.
 */
#pragma once

#include "base/compiler.h"

typedef void words_visitor(const void *words, size_t size);

struct mapping {
    uintptr_t start, end;
    bool is_readable, is_writable, is_executable, is_shared;
    bool is_anonymous; /* no file holds what is written there */
    bool is_kernels;   /* as the vDSO is */
    bool may_be_stack; /* it is the first thread's, or lies just above a guard */
};

/* Returns false if there is no memory. */
bool reader_start(void);

/* The others are called between these, by one thread. */
void reader_open(void);
void reader_close(void);

/* Calls `visit` on each mapping, until that returns false. */
bool reader_list_mappings(bool (*visit)(const struct mapping *mapping));

/* Whether the kernel tells which pages have been written. Otherwise all must be read. */
bool reader_knows_pages(void);

/* Shows `visit` the pages between two addresses that may have been written. */
bool reader_read(uintptr_t start, uintptr_t end, bool is_shared, words_visitor *visit);

/* The same with all the pages. */
bool reader_read_all(uintptr_t start, uintptr_t end, words_visitor *visit);
