/* The C library's own wrappers. */
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "shape.h"

enum { LONGEST = 1 << 17 };

static char text[LONGEST + 1];
static wchar_t wide_text[LONGEST / sizeof(wchar_t) + 1];

static void fill_text(void)
{
    memset(text, 'x', LONGEST);
}

static void fill_wide_text(void)
{
    wmemset(wide_text, L'x', LONGEST / sizeof(wchar_t));
}

/* A string that takes `size` bytes with its terminator. */
static const char *string_of(size_t size)
{
    return text + LONGEST + 1 - size;
}

static const wchar_t *wide_string_of(size_t size)
{
    return wide_text + (LONGEST - size) / sizeof(wchar_t) + 1;
}

static OUT_OF_LINE char *xstrdup(const char *string)
{
    return checked(strdup(string));
}

PREPARED_SHAPE(strdup, strdup(string_of(size)), free, fill_text);
PREPARED_SHAPE(strndup, strndup(text, size - 1), free, fill_text);
PREPARED_SHAPE(xstrdup, xstrdup(string_of(size)), free, fill_text);
PREPARED_SHAPE(wcsdup, wcsdup(wide_string_of(size)), free, fill_wide_text);
SHAPE(reallocarray, reallocarray(NULL, size / 8, 8), free);

#define PRINTED(string)                                                                            \
    ({                                                                                             \
        char *printed;                                                                             \
        asprintf(&printed, "%s", string) < 0 ? NULL : printed;                                     \
    })
PREPARED_SHAPE(asprintf, PRINTED(string_of(size)), free, fill_text);
