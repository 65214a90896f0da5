// Linked with early.c.
#include "cases.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern int early_call_succeeded, early_fork_handler_calls;
extern void *early_object;

CASE(first_call)
{
    CHECK(early_call_succeeded);
    if (early_object)
        memset(early_object, 1, 100);
    free(realloc(early_object, 5000));
    warm_site(0, 100);
}

static void *fork_repeatedly(void *unused)
{
    for (int i = 1; i <= 20; i++) {
        pid_t child = fork();
        CHECK(early_fork_handler_calls == 2 * i);
        if (child == 0) {
            warm_site(0, 100);
            _exit(EXIT_SUCCESS);
        }
        wait_for_success(child);
    }
    return unused;
}

// On a new thread, so that the first handler is also that thread's first allocation.
CASE(fork_with_early_handlers)
{
    run_in_thread(fork_repeatedly, NULL);
}
