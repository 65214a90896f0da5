/* Shapes for the matrix alone: small models of the situations that the SeMalloc paper studies. */
#include <string.h>

#include "shape.h"

#define UNUSED __attribute__((unused))

/* Sizes that the compiler can see, so that it can tell the types of these allocations. */
struct account {
    long fields[6];
};

struct session {
    void *fields[6];
};

SHAPE(two_types, type ? malloc(sizeof(struct session)) : malloc(sizeof(struct account)), free);
SHAPE(one_type_two_sites, malloc(sizeof(struct account)), free);

/* An optimiser may fold these two calls into one, since their arguments are equal. */
static OUT_OF_LINE void *by_tag(UNUSED size_t size, int type)
{
    long *object;
    if (type) {
        struct session *session = malloc(sizeof(struct session));
        object = (long *)session;
    } else {
        struct account *account = malloc(sizeof(struct account));
        object = (long *)account;
    }
    return checked(object);
}
REGISTER_SHAPE(folded_calls, by_tag, by_tag, free, NULL);

/* Each constructor jumps to calloc, which then sees only the one call through the table. */
static OUT_OF_LINE void *account_new(UNUSED size_t size, UNUSED int type)
{
    return calloc(1, sizeof(struct account));
}

static OUT_OF_LINE void *session_new(UNUSED size_t size, UNUSED int type)
{
    return calloc(1, sizeof(struct session));
}
REGISTER_SHAPE(tail_constructors, account_new, session_new, free, NULL);

/* Like mjs: an engine appends its strings to one buffer, and a parser keeps a pointer into the
 * buffer while an append moves it. Another engine's buffer may then land there. */
struct engine {
    char *strings;
    size_t capacity;
};

static OUT_OF_LINE void buffer_resize(struct engine *engine, size_t capacity)
{
    engine->strings = checked(realloc(engine->strings, capacity));
    engine->capacity = capacity;
    CLEAR_RESULT_REGISTERS();
}

static OUT_OF_LINE size_t make_string(struct engine *engine, size_t length)
{
    size_t offset = engine->capacity;
    buffer_resize(engine, offset + length);
    memset(engine->strings + offset, 'x', length);
    return offset;
}

static OUT_OF_LINE void *parse_json(size_t size, UNUSED int type)
{
    struct engine engine = {0};
    size_t offset = make_string(&engine, size);
    return engine.strings + offset;
}

static OUT_OF_LINE void *string_builtin(size_t size, UNUSED int type)
{
    struct engine engine = {0};
    make_string(&engine, size);
    return engine.strings;
}

static void outgrow(void *strings)
{
    struct engine engine = {strings, sizeof(struct account)};
    make_string(&engine, 400);
    free(engine.strings);
}
REGISTER_SHAPE(mjs_parser_and_builtin, parse_json, string_builtin, outgrow, NULL);
REGISTER_SHAPE(mjs_two_parsers, parse_json, parse_json, outgrow, NULL);

/* Like PHP: one unserializer makes every value, and stores it in its caller's variable. Session
 * decoding keeps a value that was freed, and the script's own unserialize() makes the next. */
static OUT_OF_LINE int unserialize_value(void **variable, size_t size)
{
    *variable = xmalloc(size);
    CLEAR_RESULT_REGISTERS();
    return 1;
}

#define UNSERIALIZED()                                                                             \
    ({                                                                                             \
        void *variable;                                                                            \
        unserialize_value(&variable, size) ? variable : NULL;                                      \
    })
SHAPE(php_values, UNSERIALIZED(), free);

/* Like Python: an array that is appended to itself reads its old items after realloc has moved
 * them, and a bytes object may have been made there. */
struct array {
    void *items;
};

static OUT_OF_LINE void array_resize(struct array *array, size_t size)
{
    array->items = checked(realloc(array->items, size));
    CLEAR_RESULT_REGISTERS();
}

static OUT_OF_LINE void *array_from_string(size_t size, UNUSED int type)
{
    struct array array = {0};
    array_resize(&array, size);
    return array.items;
}

static OUT_OF_LINE void *bytes_new(size_t size, UNUSED int type)
{
    return checked(xmalloc(size));
}

static void append_to_itself(void *items)
{
    struct array array = {items};
    array_resize(&array, 400);
    free(array.items);
}

/* Both kinds of object end in this way, which does not change where either is made. */
REGISTER_SHAPE(python_array, array_from_string, bytes_new, append_to_itself, NULL);
