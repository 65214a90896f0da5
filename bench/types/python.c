/* CPython 3.11 to 3.13: a dead object has a count of zero and then a pointer to its type. Up to two
 * headers of 16 bytes come before it. A class that is made where a dead one was counts as that. */
#include "observer.h"

#include <string.h>

enum { OB_TYPE = 8, TP_NAME = 24, TP_FLAGS = 168, HEADER = 16, MAX_METACLASSES = 4 };
enum { MANAGED_FIELDS = 3 << 3, HAS_GC = 1 << 14 };
#define TYPE_SUBCLASS ((uintptr_t)1 << 31)

/* A type's own type is a subclass of `type`, and so on up to `type`, which is its own. */
static bool is_type(uintptr_t type)
{
    for (int i = 0; i < MAX_METACLASSES; i++) {
        uintptr_t metaclass = peek_word(type + OB_TYPE);
        if (!(peek_word(metaclass + TP_FLAGS) & TYPE_SUBCLASS))
            return false;
        if (metaclass == type)
            return true;
        type = metaclass;
    }
    return false;
}

/* The tag is a type's address plus the number of headers, which the type's flags must agree with.
 */
static bool describe(uintptr_t tag, char name[NAME_SIZE])
{
    uintptr_t headers = tag % WORD, type = tag - headers, flags = peek_word(type + TP_FLAGS);
    return headers == (flags & HAS_GC ? 1U : 0) + (flags & MANAGED_FIELDS ? 1 : 0) &&
           is_type(type) && peek_name(peek_word(type + TP_NAME), name);
}

type_id tag_take(unsigned char *object, size_t size)
{
    for (size_t start = 0; start <= 2 * (size_t)HEADER && start + HEADER <= size; start += HEADER) {
        uintptr_t tag = word_at(object, start + OB_TYPE);
        if (word_at(object, start) != 0 || !may_be_pointer(tag))
            continue;
        type_id type = ledger_type(tag + start / HEADER, describe);
        if (type != NO_TYPE) {
            memset(object + start + OB_TYPE, 0, WORD);
            return type;
        }
    }
    return NO_TYPE;
}
