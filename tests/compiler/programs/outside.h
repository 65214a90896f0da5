// Helpers that are never rebuilt, so that they see memory as it is.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The word at a location, which need not be aligned.
uintptr_t word_at(const void *location);
bool is_invalidated(const void *location);

// Copies a word as code that was not rebuilt does.
void copy_word(void *to, const void *from);

void call_back(void (*function)(void), int times);

#ifdef __cplusplus
}
#endif
