#include "policy/nullify/logger.h"

#include "os/describe.h"
#include "os/vm.h"

#define NO_STACK ((struct stack_span){.start = UINTPTR_MAX})

static _Atomic(struct logger *) loggers;

DESCRIBE(VARIABLE("loggers", loggers))

struct logger *logger_acquire(void)
{
    struct logger *first = ACQUIRE(loggers);
    for (struct logger *logger = first; logger; logger = logger->next)
        if (!LOAD(logger->is_held) && !atomic_exchange(&logger->is_held, true))
            return logger;

    struct logger *logger = vm_map(vm_page_size);
    if (!logger)
        return NULL;
    /* The rest of the page is all that a thread with few logs needs. */
    size_t size = (sizeof *logger + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    logger->stock.fresh = (char *)logger + size;
    logger->stock.fresh_size = vm_page_size - size;
    logger->stack = NO_STACK;
    STORE(logger->is_held, true);
    do {
        logger->next = first;
        logger->id = first ? first->id + 1 : 1;
    } while (!atomic_compare_exchange_weak(&loggers, &first, logger));
    return logger;
}

void logger_release(struct logger *logger)
{
    logger->stack = NO_STACK;
    PUBLISH(logger->is_held, false);
}

void logger_extend_stack(struct logger *logger, uintptr_t frame)
{
    struct stack_span span = {.start = align_down(frame, SMALL_PAGE)};
    if (stack_span_claim(&span))
        logger->stack = span;
}

uint64_t loggers_total(enum count count)
{
    uint64_t total = 0;
    for (struct logger *logger = ACQUIRE(loggers); logger; logger = logger->next)
        total += LOAD(logger->counts[count]);
    return total;
}
