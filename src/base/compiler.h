/* Short names for compiler attributes and for the atomic accesses that need no ordering. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define UNDER_THREAD_SANITIZER
#endif
#endif

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold))
#define EXPORT __attribute__((visibility("default")))

/* On a declaration, this spares the fast paths a load from the global offset table. */
#define HIDDEN __attribute__((visibility("hidden")))

/* For a large variable that is seldom touched. The linker sorts by alignment, so the others then
 * share a page or two. The whole library must stay below 2 MiB: the kernel aligns a larger one to
 * that, and libc, which comes next, would lose most of nine random bits of its address. */
#define SPARSE _Alignas(4096)

#define CACHE_LINE 64
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* For a field that one thread writes while others may look. These are plain moves. */
#define LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

/* The same for the fast paths: the field itself, for one read or one update by its only writer.
 * Compilers merge no atomic access into the instruction that uses it, but do merge this. */
#ifdef UNDER_THREAD_SANITIZER
#define PLAIN(field) (field)
#else
#define PLAIN(field) (*(__typeof__(LOAD(field)) *)&(field))
#endif

/* For a field whose value publishes what was written before it. */
#define ACQUIRE(field) atomic_load_explicit(&(field), memory_order_acquire)
#define PUBLISH(field, value) atomic_store_explicit(&(field), value, memory_order_release)

/* For a counter that many threads raise and nothing depends on. Yields the old value. */
#define TALLY(field, amount) atomic_fetch_add_explicit(&(field), amount, memory_order_relaxed)
