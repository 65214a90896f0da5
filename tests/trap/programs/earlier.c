// A library that is initialised before libcling, and installs a handler then.
#include <signal.h>
#include <unistd.h>

static void leave(int number)
{
    _exit(number);
}

__attribute__((constructor)) static void install(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = leave}, NULL);
}
