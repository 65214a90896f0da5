/*
 * Everyday ways of using memory on which an allocator can cost many times what another does. Each
 * takes a scale, in tenths of its usual size. The tests run them too, and count pages and faults.
 */
#ifndef PATTERNS_H
#define PATTERNS_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define PAGE (4 * KIB)

/* Keeps a function a real call with one body. */
#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif

struct pattern {
    const char *name;
    void (*run)(size_t scale);
};

#define PATTERN(name)                                                                              \
    static void name(size_t scale);                                                                \
    static const struct pattern name##_pattern = {#name, name};                                    \
    __attribute__((used, section("patterns"))) static const struct pattern *name##_entry =         \
        &name##_pattern;                                                                           \
    static void name(size_t scale)

/* Reports a figure, beside those that every pattern reports at its end. */
void metric(const char *name, size_t value);

/* A field of /proc/self/status, in bytes. */
size_t status_bytes(const char *field);

/* A number from `least` to `most`, from this thread's own fixed sequence. */
size_t random_between(size_t least, size_t most);

/* Aborts on NULL. */
void *checked(void *object);

/* Writes all of an object, or one byte in each page. Each returns the object. */
void *fill(void *object, size_t size);
void *touch(void *object, size_t size);

/* Frees an object, if there is one, after adding its first byte to the checksum. */
void drop(void *object);
void drop_all(void **objects, size_t count);

void **table_new(size_t count);

/* Allocates at one of SITES places, none of which looks like a wrapper. */
enum { SITES = 4096 };
void *allocate_at(size_t site, size_t size);

/* Runs `count` threads at once, and waits for them. Each is given its number. */
void run_threads(void *(*body)(void *), size_t count);

#endif
