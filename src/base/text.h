/* Builds text in a caller's buffer without allocating, so it is safe inside malloc and inside a
 * signal handler. Text that does not fit is cut, and the buffer always ends in a NUL. */
#pragma once

#include "base/compiler.h"

struct text {
    char *data;
    size_t capacity;
    size_t length;
};

#define TEXT_IN(array) ((struct text){.data = (array), .capacity = sizeof(array)})

void text_add(struct text *text, const char *string);
void text_add_bytes(struct text *text, const char *bytes, size_t count);
void text_add_decimal(struct text *text, uint64_t value);

/* With a leading "0x". */
void text_add_hex(struct text *text, uint64_t value);

/* For names from outside: control characters become '?', so that a line stays one line. */
void text_add_printable(struct text *text, const char *bytes, size_t count);

static inline bool text_is_full(const struct text *text)
{
    return text->length + 1 >= text->capacity;
}
