/* Reads the numbers of unwind information and exception tables. Past its end it reads zeros. */
#pragma once

#include "base/bits.h"

struct reader {
    const unsigned char *next, *end;
};

static inline void reader_skip(struct reader *reader, size_t size)
{
    reader->next += min_size(size, (size_t)(reader->end - reader->next));
}

/* Of up to eight bytes, with the lowest first. */
static inline size_t reader_fixed(struct reader *reader, size_t size)
{
    size_t value = 0;
    for (size_t i = 0; i < size && reader->next < reader->end; i++)
        value |= (size_t)*reader->next++ << 8 * i;
    return value;
}

/* LEB128. */
static inline size_t reader_number(struct reader *reader)
{
    enum { MORE = 0x80 };
    size_t value = 0;
    size_t byte = MORE;
    for (unsigned shift = 0; byte >= MORE && shift < WORD_BITS; shift += 7) {
        byte = reader_fixed(reader, 1);
        value |= byte % MORE << shift;
    }
    return value;
}
