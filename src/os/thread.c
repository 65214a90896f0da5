#include "os/thread.h"

#include "base/text.h"
#include "os/file.h"
#include "os/system.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <time.h>

/* The kernel makes the id of a thread's CPU clock from the thread's number, inverted. */
#define CLOCK_TYPE_BITS 3

uint32_t thread_number(void)
{
    clockid_t clock;
    return pthread_getcpuclockid(pthread_self(), &clock) ? 0 : ~(uint32_t)clock >> CLOCK_TYPE_BITS;
}

void thread_read_own_name(char name[THREAD_NAME_SIZE])
{
    name[0] = '\0';
    SYSTEM_CALL(prctl, PR_GET_NAME, (long)name);
}

void thread_read_name(uint32_t number, char name[THREAD_NAME_SIZE])
{
    char buffer[sizeof "/proc/self/task/4294967295/comm"];
    struct text path = TEXT_IN(buffer);
    text_add(&path, "/proc/self/task/");
    text_add_decimal(&path, number);
    text_add(&path, "/comm");
    long length = file_read_short(AT_FDCWD, buffer, name, THREAD_NAME_SIZE);
    name[length > 0 ? length - 1 : 0] = '\0'; /* in place of the newline */
}
