#include "os/stack.h"

#include "os/lock.h"
#include "os/vm.h"

/* The kernel keeps other mappings further than this from the top of the first thread's stack, and
 * never takes away a part that has been used. */
#define FIRST_STACK_SIZE (64 * MIB)

/* The most that is checked page by page, at a system call each. */
#define REACH (8 * MIB)

extern long *first_stack_end __asm__("__libc_stack_end");

static uintptr_t first_thread;

/* glibc puts a thread's record at the top of its stack, and a guard page below. These are the
 * lowest address that is known to be on the stack, and the highest that is known to be below it. */
static _Thread_local struct {
    uintptr_t inside, below;
} known __attribute__((tls_model("initial-exec")));

void stacks_start(void)
{
    first_thread = thread_identity();
}

bool stack_is_first_top(uintptr_t address, size_t distance)
{
    return (uintptr_t)first_stack_end - address < distance;
}

bool stack_is_first(uintptr_t address)
{
    return stack_is_first_top(address, FIRST_STACK_SIZE);
}

/* The first page from `start` on that cannot be read; `end` or more if there is none below that. */
static uintptr_t readable_end(uintptr_t start, uintptr_t end)
{
    while (start < end && word_is_readable(start))
        start += SMALL_PAGE;
    return start;
}

static bool is_on_thread_stack(uintptr_t page)
{
    uintptr_t top = thread_identity();
    if (top == first_thread || page > top || page <= known.below)
        return false;
    uintptr_t inside = known.inside ? known.inside : align_down(top, SMALL_PAGE);
    if (page >= inside)
        return true;
    uintptr_t end = inside - page <= REACH ? readable_end(page, inside) : page;
    if (end >= inside)
        known.inside = page;
    else if (end > page)
        known.below = end;
    return end >= inside;
}

bool stack_span_claim(struct stack_span *span)
{
    bool is_first = stack_is_first(span->start);
    if (!span->is_own && (is_first || is_on_thread_stack(span->start))) {
        span->end = is_first ? (uintptr_t)first_stack_end : thread_identity();
        span->is_own = true;
    }
    return span->is_own;
}

bool stack_span_extend(struct stack_span *span, uintptr_t address)
{
    uintptr_t end = address + sizeof(uintptr_t);
    if (!stack_span_claim(span) && end - span->end <= REACH)
        span->end = readable_end(span->end, end);
    return address >= span->start && address < end && end <= span->end;
}
