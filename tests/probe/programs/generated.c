// Frames without unwind information are neither guessed at nor rewritten, and no more is a return
// address that leads into one: the garbage collectors of HotSpot and V8 read those.
#include "probed.h"

#include <string.h>
#include <sys/mman.h>

typedef bool caller(size_t size, void *(*function)(size_t), void **result);

// In bare_frames.S.
extern const char bare_call[], bare_call_end[];

static caller *generate_code(void)
{
    size_t size = (size_t)(bare_call_end - bare_call);
    void *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(code != MAP_FAILED);
    memcpy(code, bare_call, size);
    CHECK(mprotect(code, size, PROT_READ | PROT_EXEC) == 0);
    __builtin___clear_cache(code, (char *)code + size);
    return (caller *)code;
}

OPAQUE static void *native_wrapper(size_t size)
{
    void *return_address = *RETURN_SLOT;
    void *object = malloc(size);
    planted += *RETURN_SLOT != return_address;
    return object;
}

// With many sizes the site counts as a wrapper, so the library wants to see the frames above it.
static void call_often(caller *call, void *(*function)(size_t))
{
    for (size_t n = 0; n < (size_t)8 * ROUNDS; n++) {
        void *object;
        CHECK(call(OBJECT_SIZE << (n < ROUNDS ? 0 : n % 5), function, &object) && object);
        free(object);
    }
}

CASE(generated_code_may_call_malloc)
{
    call_often(generate_code(), malloc);
}

CASE(generated_code_may_call_a_native_wrapper)
{
    call_often(generate_code(), native_wrapper);
}

CASE(a_module_without_unwind_information_may_call_malloc)
{
    call_often((caller *)bare_call, malloc);
}

CASE(a_module_without_unwind_information_may_call_a_wrapper)
{
    call_often((caller *)bare_call, native_wrapper);
}
