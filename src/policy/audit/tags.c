#include "policy/audit/tags.h"

#include "os/module.h"
#include "os/vm.h"

#include <string.h>

/* CPython puts up to four words before an object, whose second word is its type. */
#define WORDS_READ 6

/* The words of CPython 3's PyHeapTypeObject. Its tables of methods lie inside it, side by side. */
enum {
    PYTHON_NAME = 3,
    PYTHON_ASYNC_METHODS = 10,
    PYTHON_NUMBER_METHODS = 12,
    PYTHON_FLAGS = 21,
    PYTHON_HEAP_TYPE_FLAG = 1 << 9,
};

/* The words of PHP 7's and 8's zend_object, zend_class_entry and zend_string, and the kinds of
 * value that the first word of an object and of a string gives. */
enum { PHP_CLASS = 2, PHP_HANDLERS = 3, PHP_CLASS_NAME = 1, PHP_LENGTH = 2, PHP_TEXT = 3 };
enum { PHP_STRING = 6, PHP_OBJECT = 8 };

bool tags_may_be_protected(const struct object *object)
{
    return object->size >= SMALL_PAGE;
}

/* How many of the `size` bytes at an address lie in a live object and can be read. `size` is less
 * than a page. An object that may be protected counts only if `asks_kernel`. */
static size_t readable_size(uintptr_t address, size_t size, bool asks_kernel)
{
    struct object object;
    if (object_find((const void *)address, &object) != OBJECT_LIVE ||
        address - (uintptr_t)object.start >= object.size)
        return 0;
    size = min_size(size, (uintptr_t)object.start + object.size - address);
    if (!tags_may_be_protected(&object))
        return size;
    return asks_kernel && word_is_readable(address) && word_is_readable(address + size - 1) ? size
                                                                                            : 0;
}

/* Copies them, since their owner may be writing to them. */
static bool read_words(uintptr_t *words, size_t count, uintptr_t address, bool asks_kernel)
{
    size_t size = count * sizeof *words;
    if (address % sizeof *words || readable_size(address, size, asks_kernel) != size)
        return false;
    memcpy(words, (const void *)address, size);
    return true;
}

static bool is_in_module(uintptr_t address)
{
    struct module module;
    return address >= SMALL_PAGE && module_find(address, &module);
}

static bool set_name(struct tag *tag, uintptr_t name, size_t size)
{
    tag->name = (const char *)name;
    tag->name_size = readable_size(name, min_size(size, TAG_NAME_MAX), false);
    return name != 0;
}

static bool is_python_class(struct tag *tag)
{
    uintptr_t type[PYTHON_FLAGS + 1];
    if (!read_words(type, COUNT_OF(type), tag->address, false) ||
        !(type[PYTHON_FLAGS] & PYTHON_HEAP_TYPE_FLAG))
        return false;
    uintptr_t first = type[PYTHON_ASYNC_METHODS], second = type[PYTHON_NUMBER_METHODS];
    return first - tag->address - sizeof type < KIB && second - first - 1 < CACHE_LINE &&
           set_name(tag, type[PYTHON_NAME], TAG_NAME_MAX);
}

static unsigned php_kind(uintptr_t first_word)
{
    return first_word >> 32 & 0xf;
}

/* PHP carves its classes from large blocks. */
static bool is_php_class(struct tag *tag, const uintptr_t *words)
{
    uintptr_t class[PHP_CLASS_NAME + 1], name[PHP_TEXT];
    return tag->word == PHP_CLASS && php_kind(words[0]) == PHP_OBJECT &&
           is_in_module(words[PHP_HANDLERS]) &&
           read_words(class, COUNT_OF(class), tag->address, true) &&
           read_words(name, COUNT_OF(name), class[PHP_CLASS_NAME], false) &&
           php_kind(name[0]) == PHP_STRING &&
           set_name(tag, class[PHP_CLASS_NAME] + sizeof name, name[PHP_LENGTH]);
}

static bool is_tag(struct tag *tag, const uintptr_t *words)
{
    if (tag->address % sizeof *words)
        return false;
    return is_in_module(tag->address) ||
           (tag->word > 0 && (is_python_class(tag) || is_php_class(tag, words)));
}

/* A type comes first in an object, or right after a count of references or a handle. */
size_t tags_read(const struct object *object, size_t size, struct tag tags[TAGS_MAX])
{
    uintptr_t words[WORDS_READ] = {0};
    size_t length = min_size(size / sizeof *words, WORDS_READ), count = 0;
    if (!length || !read_words(words, length, (uintptr_t)object->start, true))
        return 0;
    for (unsigned i = 0; i < length; i++) {
        tags[count] = (struct tag){.address = words[i], .word = i};
        if (i > 0 && (words[i - 1] > UINT32_MAX || is_in_module(words[i - 1])))
            continue;
        if (is_tag(&tags[count], words)) {
            count++;
            if (i > 0)
                break;
        }
    }
    return count;
}
