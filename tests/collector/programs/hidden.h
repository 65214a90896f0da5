// Freed objects whose addresses the test knows and a scan does not.
#pragma once

#include "cases.h"

#include <cling.h>
#include <stdint.h>

typedef struct {
    uintptr_t inverted;
    size_t size;
} hidden;

// Allocates at the one site that all of these use.
hidden hidden_allocate(size_t size);

// Stores a pointer to that offset of the object.
void hidden_reveal(hidden object, size_t offset, void *volatile *place);

// Leaves no pointer on the stack.
void hidden_free(hidden object);

// Scans, and spends addresses until the freed object's are handed out again. Returns whether they
// were. It needs a small address_budget.
bool hidden_comes_back(hidden object);

struct cling_stats statistics(void);
