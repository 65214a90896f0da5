#include "outside.h"

#include <string.h>

uintptr_t word_at(const void *location)
{
    uintptr_t word;
    memcpy(&word, location, sizeof word);
    return word;
}

bool is_invalidated(const void *location)
{
    return word_at(location) >> 63;
}

void copy_word(void *to, const void *from)
{
    memcpy(to, from, sizeof(uintptr_t));
}

void call_back(void (*function)(void), int times)
{
    while (times-- > 0)
        function();
}
