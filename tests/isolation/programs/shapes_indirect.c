/* Helpers that hand the allocation over in some other way than as their return value. */
#include <stdint.h>

#include "shape.h"

static OUT_OF_LINE int allocate_into(void **result, size_t size)
{
    *result = checked(malloc(size));
    CLEAR_RESULT_REGISTERS();
    return 0;
}

static void ask_for_several_sizes(void)
{
    for (size_t size = 24; size < 2000; size *= 3) {
        void *object;
        if (allocate_into(&object, size) == 0)
            free(object);
    }
}

/* Evaluates to what a helper left in `out`. */
#define THROUGH_OUT(call)                                                                          \
    ({                                                                                             \
        void *out = NULL;                                                                          \
        call;                                                                                      \
        out;                                                                                       \
    })

PREPARED_SHAPE(out_parameter, THROUGH_OUT(allocate_into(&out, size)), free, ask_for_several_sizes);
SHAPE(out_parameter_one_size, THROUGH_OUT(allocate_into(&out, size)), free);

struct slice {
    void *data;
    size_t size;
};

static OUT_OF_LINE struct slice slice_new(size_t size)
{
    return (struct slice){malloc(size), size};
}
SHAPE(pair_first, slice_new(size).data, free);

/* Returned in rax and rdx, as a Rust Result or a std::optional of a pointer may be. */
struct result {
    long error;
    void *data;
};

static OUT_OF_LINE struct result try_allocate(size_t size)
{
    void *data = malloc(size);
    return (struct result){data == NULL, data};
}
SHAPE(pair_second, try_allocate(size).data, free);

/* Too large for registers: returned in the caller's memory, whose address is the return value. */
struct vector {
    size_t length, capacity;
    void *data;
};

static OUT_OF_LINE struct vector vector_new(size_t size)
{
    return (struct vector){0, size, malloc(size)};
}
SHAPE(struct_in_memory, vector_new(size).data, free);

/* An interpreter's values: the pointer with a tag in its low bits, or boxed in a NaN. */
static OUT_OF_LINE uintptr_t tagged(size_t size, uintptr_t tag)
{
    return (uintptr_t)checked(malloc(size)) | tag;
}
#define NAN_TAG ((uintptr_t)0xfffc << 48)
SHAPE(low_tag, (void *)(tagged(size, 3) - 3), free);
SHAPE(high_tag, (void *)(tagged(size, NAN_TAG) - NAN_TAG), free);

/* The helper returns a box, and the object hangs from it. */
static OUT_OF_LINE struct slice *box_new(size_t size)
{
    struct slice *box = xmalloc(sizeof *box);
    *box = (struct slice){xmalloc(size), size};
    return box;
}

static void *unbox(struct slice *box)
{
    void *data = box->data;
    free(box);
    return data;
}
SHAPE(boxed, unbox(box_new(size)), free);

static _Thread_local void *table[4];

static OUT_OF_LINE int handle_new(size_t size)
{
    table[1] = xmalloc(size);
    CLEAR_RESULT_REGISTERS();
    return 1;
}
SHAPE(handle, table[handle_new(size)], free);

/* The same helper, with more callers between it and the constructors. */
#define PASS_HANDLE(outer, inner)                                                                  \
    static OUT_OF_LINE int outer(size_t size)                                                      \
    {                                                                                              \
        int handle = inner(size);                                                                  \
        KEEP(handle);                                                                              \
        return handle;                                                                             \
    }                                                                                              \
    SHAPE(outer, table[outer(size)], free)

PASS_HANDLE(handle_2, handle_new);
PASS_HANDLE(handle_3, handle_2);
PASS_HANDLE(handle_4, handle_3);
PASS_HANDLE(handle_5, handle_4);
PASS_HANDLE(handle_6, handle_5);

/* A wrapper whose first calls fail after they have allocated, and so return NULL. */
static OUT_OF_LINE void *with_quota(size_t size, int refuse)
{
    void *object = malloc(size);
    KEEP(object);
    if (!refuse)
        return object;
    free(object);
    return NULL;
}

static void be_refused(void)
{
    for (int i = 0; i < 200; i++)
        with_quota(48, 1);
}
PREPARED_SHAPE(failed_at_first, with_quota(size, 0), free, be_refused);

/* One call allocates both types: only data tells them apart. */
static OUT_OF_LINE void *one_site(size_t size, int type)
{
    return claim(malloc(size), size, type);
}
REGISTER_SHAPE(one_site, one_site, one_site, free, NULL);

/* The program recycles objects itself, so free never sees them. */
static _Thread_local void **free_list;

static OUT_OF_LINE void *arena_allocate(size_t size)
{
    void **object = free_list;
    if (!object)
        return xmalloc(size);
    free_list = *object;
    return object;
}

static void arena_free(void *object)
{
    *(void **)object = free_list;
    free_list = object;
}
SHAPE(own_arena, arena_allocate(size), arena_free);
