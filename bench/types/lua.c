/* Lua 5.4: an object starts with a link, a byte for its type and a byte for its colour. An array of
 * values has a type byte in the same place, but never one of these. */
#include "observer.h"

#include <stdio.h>

enum { TYPE = 8, MARKED = 9, SMALLEST = 24, COLOURS = 0x38 };

static const char *const type_names[UINT8_MAX + 1] = {
    [0x04] = "short_string", [0x14] = "long_string", [0x05] = "table",
    [0x06] = "Lua_closure",  [0x26] = "C_closure",   [0x07] = "userdata",
    [0x08] = "thread",       [0x09] = "upvalue",     [0x0a] = "prototype",
};

static bool describe(uintptr_t tag, char name[NAME_SIZE])
{
    return type_names[tag] && snprintf(name, NAME_SIZE, "%s", type_names[tag]) > 0;
}

type_id tag_take(unsigned char *object, size_t size)
{
    if (size < SMALLEST || (word_at(object, 0) && !may_be_pointer(word_at(object, 0))))
        return NO_TYPE;
    /* An object has one colour, or none if it is grey. */
    if (__builtin_popcount(object[MARKED] & COLOURS) > 1)
        return NO_TYPE;
    type_id type = ledger_type(object[TYPE], describe);
    object[TYPE] = 0;
    return type;
}
