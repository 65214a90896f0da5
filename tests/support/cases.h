// A test program is a set of named cases, of which one runs per process: PROGRAM CASE [ARGUMENT...]
// Nothing here calls malloc, so measuring does not disturb what is measured.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

// Keeps a function's frame, call sites and calling convention just as they are written.
#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif

#define CASE(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        case_add(#name, name);                                                                     \
    }                                                                                              \
    static void name(void)

#define CHECK(condition) ((condition) ? (void)0 : case_fail(__FILE__, __LINE__, #condition))

void case_add(const char *name, void (*body)(void));
__attribute__((noreturn)) void case_fail(const char *file, int line, const char *condition);
__attribute__((noreturn)) void case_skip(const char *reason);
const char *case_argument(int index);
size_t case_number(int index);

// Prints name=value, for the Python side to judge.
void report(const char *name, size_t value);

// The number after "field" in a file such as /proc/self/status, in bytes if its unit is kB.
size_t proc_field(const char *path, const char *field);
size_t status_field(const char *field);
size_t growth_since(size_t before, const char *field);
size_t mapping_count(void);

// Returns its argument, of which the compiler then knows nothing.
size_t hide_size(size_t size);
void *hide_pointer(void *pointer);

bool all_bytes_are(const void *memory, int value, size_t size);
void run_in_thread(void *(*body)(void *), void *argument);
void wait_for_success(int child);

// Allocates at one of SITE_COUNT distinct sites. None of them returns the pointer as a wrapper
// does.
enum { SITE_COUNT = 4096 };
void *allocate_at(size_t site, size_t size);

// Allocates and frees at a site until it is well past its one-time memory.
void warm_site(size_t site, size_t size);

#ifdef __cplusplus
}
#endif
