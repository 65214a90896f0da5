/* Holds every lock across fork, so that the child's heap is whole. */
#pragma once

#include "base/compiler.h"

void core_before_fork(void);
void core_after_fork(bool in_child);
