/* A file that is written through a shared mapping. What is stored there is in the file at once,
 * so it survives _exit, exec and SIGKILL, and no descriptor stays open. */
#pragma once

#include "base/compiler.h"

struct shared_file {
    char *start; /* NULL if it could not be made */
    size_t capacity;
    size_t backed;
};

/* Creates a sparse file for a PATH option, or says on standard error why not. If the name is taken
 * it gets a suffix: .1, .2 and so on. The capacity may be less than was asked for. A forked child
 * does not inherit the mapping. */
struct shared_file shared_file_create(const char *path, size_t capacity);

/* Whether the first `size` bytes may be touched. Without asking, a full disk would be SIGBUS. */
bool shared_file_back(struct shared_file *file, size_t size);
