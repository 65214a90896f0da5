/* C++ with libstdc++: an object of a polymorphic class starts with a pointer into a vtable, and the
 * word before that place points to the class's type_info. A destructor may have left the vtable of
 * a base class there, and classes that end as the same base count as one. */
#include "observer.h"

#include <dlfcn.h>
#include <string.h>

/* The vtables of the three kinds of type_info that a class can have. */
extern const uintptr_t no_bases[] __asm__("_ZTVN10__cxxabiv117__class_type_infoE");
extern const uintptr_t one_base[] __asm__("_ZTVN10__cxxabiv120__si_class_type_infoE");
extern const uintptr_t many_bases[] __asm__("_ZTVN10__cxxabiv121__vmi_class_type_infoE");

enum { FIRST_FUNCTION = 2 };

static bool describe(uintptr_t tag, char name[NAME_SIZE])
{
    uintptr_t type_info = peek_word(tag - WORD);
    const uintptr_t *kind = (const uintptr_t *)peek_word(type_info);
    return (kind == no_bases + FIRST_FUNCTION || kind == one_base + FIRST_FUNCTION ||
            kind == many_bases + FIRST_FUNCTION) &&
           peek_name(peek_word(type_info + WORD), name);
}

type_id tag_take(unsigned char *object, size_t size)
{
    uintptr_t tag = size < WORD ? 0 : word_at(object, 0);
    /* Most first words point into the heap, and asking the loader is faster than reading there. */
    struct dl_find_object module;
    if (!may_be_pointer(tag) || _dl_find_object((void *)tag, &module) != 0)
        return NO_TYPE;
    memset(object, 0, WORD);
    return ledger_type(tag, describe);
}
