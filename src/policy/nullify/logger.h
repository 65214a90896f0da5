/* A thread's part in pointer logging. When the thread ends, its logger passes to the next one that
 * starts, logs and all. So an object has no more logs than there were threads at one time. */
#pragma once

#include "os/stack.h"
#include "policy/nullify/stock.h"

enum count {
    COUNT_TABLES,
    COUNT_LOGGED,     /* stores that added a location */
    COUNT_DUPLICATES, /* stores that found theirs in the log */
    COUNT_INVALIDATED,
    COUNT_STALE,
    COUNT_KINDS,
};

struct extent {
    uintptr_t start;
    size_t size;
};

static inline bool extent_contains(struct extent extent, uintptr_t address)
{
    return address - extent.start < extent.size;
}

struct logger {
    uint32_t id;
    _Atomic uint64_t counts[COUNT_KINDS]; /* only the holder writes */
    struct stock stock;
    struct stack_span stack; /* the part of the holder's own that it has stored from */
    _Atomic bool is_held;
    struct logger *next; /* in the list of all */
};

/* Returns a logger that nobody holds, or NULL if there is no memory. Async-signal-safe. */
struct logger *logger_acquire(void);
void logger_release(struct logger *logger);

/* glibc would tell the bounds of the stack, but under a lock that it holds while it calls free. */
void logger_extend_stack(struct logger *logger, uintptr_t frame);

ALWAYS_INLINE void logger_note_frame(struct logger *logger)
{
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    if (UNLIKELY(frame < logger->stack.start))
        logger_extend_stack(logger, frame);
}

static inline void logger_count(struct logger *logger, enum count count, uint64_t amount)
{
    STORE(logger->counts[count], LOAD(logger->counts[count]) + amount);
}

uint64_t loggers_total(enum count count);
