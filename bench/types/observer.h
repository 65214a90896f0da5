/* A preloaded library that counts how often an address is freed as one type and then as another.
 * It is built from observer.c, ledger.c and the one file that knows a language's type tags. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NAME_SIZE = 96, WORD = sizeof(uintptr_t) };

/* A type's number in the ledger. */
typedef uint32_t type_id;
#define NO_TYPE ((type_id)0)

/* Each language has this. It reads the tag of an object that is about to be freed, and erases it,
 * so that a later buffer that leaves those bytes unwritten is not taken for an object. */
type_id tag_take(unsigned char *object, size_t size);

/* The type that a tag stands for. For a new tag `describe` gives the name, or says it is none. */
type_id ledger_type(uintptr_t tag, bool (*describe)(uintptr_t tag, char name[NAME_SIZE]));

void ledger_record(uintptr_t address, type_id type);
void ledger_print(void);

/* For addresses that may not be mapped. A word that cannot be read is zero. */
uintptr_t peek_word(uintptr_t address);
bool peek_name(uintptr_t address, char name[NAME_SIZE]);

static inline uintptr_t word_at(const unsigned char *object, size_t offset)
{
    uintptr_t word;
    __builtin_memcpy(&word, object + offset, sizeof word);
    return word;
}

static inline bool may_be_pointer(uintptr_t word)
{
    return word % WORD == 0 && word >= 1 << 16 && word < (uintptr_t)1 << 48;
}
