/* PHP 8: a counted value starts with 32 bits of count and 32 of kind and flags. An object goes on
 * to name its class. That of a built-in class may come after the class's own fields. */
#include "observer.h"

#include <stdio.h>
#include <string.h>

enum { DESTROYED = 1, STRING = 6, ARRAY = 7, OBJECT = 8, KIND_MASK = 0xf, FREE_CALLED = 1 << 9 };
enum { STRING_LENGTH = 16, STRING_TEXT = 24, ARRAY_CAPACITY = 32, ARRAY_SIZE = 56 };
enum { OBJECT_CLASS = 16, OBJECT_SIZE = 40, CLASS_NAME = 8, MAX_OWN_FIELDS = 512 };

static unsigned kind_of(uintptr_t header)
{
    return header >> 32 & KIND_MASK;
}

static bool describe(uintptr_t tag, char name[NAME_SIZE])
{
    if (tag == STRING || tag == ARRAY)
        return snprintf(name, NAME_SIZE, tag == STRING ? "string" : "array") > 0;
    uintptr_t string = peek_word(tag + CLASS_NAME);
    return kind_of(peek_word(string)) == STRING && peek_name(string + STRING_TEXT, name);
}

static bool is_string(const unsigned char *object, size_t size)
{
    return size > STRING_TEXT && kind_of(word_at(object, 0)) == STRING &&
           word_at(object, STRING_LENGTH) < size - STRING_TEXT;
}

static bool is_array(const unsigned char *object, size_t size)
{
    if (size < ARRAY_SIZE || size > 2 * (size_t)ARRAY_SIZE)
        return false;
    unsigned kind = kind_of(word_at(object, 0));
    return (kind == ARRAY || kind == DESTROYED) &&
           __builtin_popcount((uint32_t)word_at(object, ARRAY_CAPACITY)) == 1;
}

static type_id type_at(const unsigned char *object, size_t start, size_t size)
{
    uintptr_t header = word_at(object, start);
    if ((uint32_t)header > 1)
        return NO_TYPE;
    if (start == 0 && is_string(object, size))
        return ledger_type(STRING, describe);
    if (start == 0 && is_array(object, size))
        return ledger_type(ARRAY, describe);
    if (start + OBJECT_SIZE > size || kind_of(header) != OBJECT || !(header >> 32 & FREE_CALLED))
        return NO_TYPE;
    uintptr_t class = word_at(object, start + OBJECT_CLASS);
    return may_be_pointer(class) ? ledger_type(class, describe) : NO_TYPE;
}

type_id tag_take(unsigned char *object, size_t size)
{
    for (size_t start = 0; start <= MAX_OWN_FIELDS && start + WORD <= size; start += WORD) {
        type_id type = type_at(object, start, size);
        if (type != NO_TYPE) {
            memset(object + start, 0, WORD);
            return type;
        }
    }
    return NO_TYPE;
}
