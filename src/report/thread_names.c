#include "report/thread_names.h"

#include "os/lock.h"

#include <pthread.h>
#include <string.h>

#define KEPT_NAMES 1024

struct ended_thread {
    _Atomic uint32_t number; /* zero while the name is written */
    char name[THREAD_NAME_SIZE];
};

SPARSE static struct ended_thread ended[KEPT_NAMES];
static _Atomic size_t ended_count;
static pthread_key_t ending_key;
static bool has_key;

static void thread_end(void *unused)
{
    (void)unused;
    struct ended_thread *thread = &ended[TALLY(ended_count, 1) % KEPT_NAMES];
    STORE(thread->number, 0);
    thread_read_own_name(thread->name);
    PUBLISH(thread->number, thread_number());
}

void thread_names_start(void)
{
    has_key = pthread_key_create(&ending_key, thread_end) == 0;
}

/* The key is among the process's first, so setting it does not allocate. */
void thread_name_keep(void)
{
    if (has_key && process_is_threaded())
        pthread_setspecific(ending_key, ended);
}

void thread_name_find(uint32_t thread, char name[THREAD_NAME_SIZE])
{
    thread_read_name(thread, name);
    size_t count = LOAD(ended_count);
    for (size_t age = 1; !name[0] && age <= count && age <= KEPT_NAMES; age++) {
        const struct ended_thread *candidate = &ended[(count - age) % KEPT_NAMES];
        if (ACQUIRE(candidate->number) == thread)
            memcpy(name, candidate->name, THREAD_NAME_SIZE);
    }
    name[THREAD_NAME_SIZE - 1] = '\0';
}
