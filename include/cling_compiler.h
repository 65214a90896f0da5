/* The interface between code that cling-cc has rebuilt and the library. The compiler plugin emits
 * every use of it; programs have no need to include this file. */
#ifndef CLING_COMPILER_H
#define CLING_COMPILER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each rebuilt object file carries an ELF note, so that the library knows at start-up what the
 * program needs. The note's type is a feature, and its four bytes of data are the version of this
 * interface. */
#define CLING_NOTE_NAME "Cling"
#define CLING_NOTE_NULLIFY 1
#define CLING_NOTE_CONTEXT 2
#define CLING_COMPILER_VERSION 1

/* -fcling=nullify. All of these accept any value, are async-signal-safe, and do nothing in a
 * process that did not start with a rebuilt module. */

/* Set in every logged pointer to an object when the object is freed. On a processor that ignores
 * this bit of an address, the library sets another too. */
#define CLING_INVALID_BIT (UINT64_C(1) << 63)

/* Records that `location` holds `pointer`. */
void cling_pointer_stored(void *location, uintptr_t pointer);

/* After a copy: each word of `to` is recorded if the same word of `from` is. */
void cling_pointers_copied(void *to, const void *from, size_t size);

/* The address that an invalidated pointer used to hold. Any other value comes back as it is. */
uintptr_t cling_pointer_address(uintptr_t pointer);

/* `moved` is `base` plus an offset. If that has carried an invalidated pointer out of its object
 * and into a live one or out of the heap, as rebasing after realloc does, the result is valid.
 * Otherwise it is `moved`. */
uintptr_t cling_pointer_rebased(uintptr_t moved, uintptr_t base);

/* -fcling=context. Before each call that may allocate, rebuilt code stores the identity of the
 * call's path here. Zero means that there is none. */
extern __thread uint64_t cling_context __attribute__((tls_model("initial-exec")));

/* The path is in no loop, so its memory need never be reused. */
#define CLING_CONTEXT_ONE_TIME UINT64_C(1)

/* The call goes straight to an allocation function, not into code that was not rebuilt. */
#define CLING_CONTEXT_DIRECT UINT64_C(2)

/* A digest of the latest calls inside recursion, and of the path before an entry from outside. */
#define CLING_CONTEXT_TRAIL_SHIFT 2
#define CLING_CONTEXT_TRAIL_BITS 14

/* The remaining bits number the path exactly, with recursion collapsed. */
#define CLING_CONTEXT_PATH_SHIFT 16
#define CLING_CONTEXT_PATH_BITS 48

#ifdef __cplusplus
}
#endif

#endif
