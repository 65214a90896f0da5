/* Shapes in which objects are resized, or differ in length. */
#include "shape.h"

static OUT_OF_LINE void *xrealloc(void *object, size_t size)
{
    return checked(realloc(object, size));
}
SHAPE(realloc_of_null, xrealloc(NULL, size), free);

/* One function that allocates, resizes and frees, as Lua's allocator does. */
static OUT_OF_LINE void *reallocate(void *object, size_t size)
{
    if (size == 0) {
        free(object);
        return NULL;
    }
    return checked(realloc(object, size));
}

static void reallocate_to_nothing(void *object)
{
    reallocate(object, 0);
}
SHAPE(all_in_one, reallocate(NULL, size), reallocate_to_nothing);

struct buffer {
    void *data;
    size_t capacity;
};

/* Stores its result, so only the object's origin can keep the types apart. */
static OUT_OF_LINE void grow(struct buffer *buffer, size_t size, int type)
{
    while (buffer->capacity < size) {
        size_t wanted = buffer->capacity ? 4 * buffer->capacity : 16;
        buffer->capacity = wanted < size ? wanted : size;
        buffer->data = claim(realloc(buffer->data, buffer->capacity), buffer->capacity, type);
    }
    CLEAR_RESULT_REGISTERS();
}

#define GROWN(first, first_size)                                                                   \
    ({                                                                                             \
        struct buffer buffer = {first, first_size};                                                \
        grow(&buffer, size, type);                                                                 \
        buffer.data;                                                                               \
    })

SHAPE(grown, GROWN(claim(malloc(16), 16, type), 16), free);
SHAPE(grown_from_xmalloc, GROWN(claim(xmalloc(16), 16, type), 16), free);
SHAPE(grown_from_null_two_sizes, GROWN(NULL, 0), free);

static void grow_through_several_sizes(void)
{
    struct buffer buffer = {0};
    grow(&buffer, 1000, 2);
    free(buffer.data);
}
PREPARED_SHAPE(grown_from_null, GROWN(NULL, 0), free, grow_through_several_sizes);

static OUT_OF_LINE void *shrink_to_fit(void *object, size_t size)
{
    return checked(realloc(object, size));
}
SHAPE(shrunk, shrink_to_fit(claim(xmalloc(4 * size), 4 * size, type), size), free);

/* A wrapper that builds its result: what it returns is not at the address that malloc gave it. */
static OUT_OF_LINE void *build(size_t first_size, size_t size)
{
    return shrink_to_fit(xmalloc(first_size), size);
}
SHAPE(grown_before_return, build(size / 3, size), free);
SHAPE(trimmed_before_return, build(100000, size), free);

/* It moves its object so often that realloc would take its fast path. */
static OUT_OF_LINE void *reshape(size_t size)
{
    void *object = xmalloc(100000);
    for (int i = 0; i < 24; i++)
        object = shrink_to_fit(object, i % 2 ? 208 : 640);
    return shrink_to_fit(object, size);
}
SHAPE(reshaped_before_return, reshape(size), free);

/* Figure 4 of the Cling paper: if an array were placed part of the way into a dead one, the fields
 * of their elements would not line up. */
struct element {
    void *pointer;
    long numbers[2];
};

struct record {
    size_t length;
    struct element elements[];
};

static size_t any_length(size_t size)
{
    static _Thread_local unsigned seed = 1;
    size_t least = size / sizeof(struct element) + 1;
    return least + (size_t)rand_r(&seed) % (4 * least);
}

#define CLAIMED(bytes)                                                                             \
    ({                                                                                             \
        size_t total = (bytes);                                                                    \
        claim(malloc(total), total, type);                                                         \
    })

SHAPE(arrays, CLAIMED(any_length(size) * sizeof(struct element)), free);
SHAPE(flexible_structs, CLAIMED(sizeof(struct record) + any_length(size) * sizeof(struct element)),
      free);
