/* A shape is one way in which a program reaches malloc. Each makes objects of two types, 0 and 1,
 * of the same size. The shapes register themselves, and a driver picks one by name. */
#ifndef SHAPE_H
#define SHAPE_H

#include <stddef.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Keeps a function a real call with one body: neither inlined nor cloned for its callers. */
#ifdef __clang__
#define OUT_OF_LINE __attribute__((noinline))
#else
#define OUT_OF_LINE __attribute__((noipa))
#endif

/* Makes the compiler keep a value, and the memory behind it, up to this point. */
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

/* A pointer that happens to be left in a result register makes a function look like a wrapper.
 * That only separates more, but the shapes that show a limit must not depend on luck. */
#ifdef __aarch64__
#define CLEAR_RESULT_REGISTERS() __asm__ volatile("mov x0, 0; mov x1, 0" : : : "x0", "x1", "memory")
#else
#define CLEAR_RESULT_REGISTERS()                                                                   \
    __asm__ volatile("xor %%eax, %%eax; xor %%edx, %%edx" : : : "rax", "rdx", "cc", "memory")
#endif

struct shape {
    const char *name;
    void *(*make[2])(size_t size, int type);
    void (*destroy)(void *object);
    void (*prepare)(void); /* May be NULL. */
};

/* Tells the driver that these bytes now hold an object of this type. Returns `object`. */
void *claim(void *object, size_t size, int type);

static inline void *checked(void *pointer)
{
    if (!pointer)
        abort();
    return pointer;
}

/* The wrapper that most shapes build on. */
void *xmalloc(size_t size);

#define REGISTER_SHAPE(name, make_0, make_1, destroy, prepare)                                     \
    static const struct shape name##_shape = {#name, {make_0, make_1}, destroy, prepare};          \
    __attribute__((used, section("shapes"))) static const struct shape *name##_entry = &name##_shape

#define CONSTRUCTOR(function, its_type, allocation)                                                \
    static OUT_OF_LINE void *function(size_t size, int ignored)                                    \
    {                                                                                              \
        enum { type = (its_type) };                                                                \
        (void)ignored;                                                                             \
        return claim(allocation, size, type);                                                      \
    }

/* Gives each type a constructor of its own that evaluates `allocation`, in terms of `size`. */
#define PREPARED_SHAPE(name, allocation, destroy, prepare)                                         \
    CONSTRUCTOR(name##_0, 0, allocation)                                                           \
    CONSTRUCTOR(name##_1, 1, allocation)                                                           \
    REGISTER_SHAPE(name, name##_0, name##_1, destroy, prepare)

#define SHAPE(name, allocation, destroy) PREPARED_SHAPE(name, allocation, destroy, NULL)

/* Exits with a message if there is no such shape. */
const struct shape *shape_find(const char *name);

#ifdef __cplusplus
}
#endif

#endif
