// A preloaded library that, like fakeroot or a profiler, allocates in its wrappers of libc.
#include <dlfcn.h>
#include <stdlib.h>

// No wrapped function takes more than six integer arguments, or returns anything but an integer.
#define WRAP(name)                                                                                 \
    long wrap_##name(long a, long b, long c, long d, long e, long f) __asm__(#name);               \
    long wrap_##name(long a, long b, long c, long d, long e, long f)                               \
    {                                                                                              \
        long (*next)(long, long, long, long, long, long) = dlsym(RTLD_NEXT, #name);                \
        free(calloc(1, 100));                                                                      \
        free(malloc(100000));                                                                      \
        return next(a, b, c, d, e, f);                                                             \
    }

WRAP(mmap)
WRAP(mmap64)
WRAP(munmap)
WRAP(mremap)
WRAP(mprotect)
WRAP(madvise)
WRAP(open)
WRAP(open64)
WRAP(openat)
WRAP(close)
WRAP(read)
WRAP(write)
WRAP(pipe2)
WRAP(getpid)
WRAP(getrandom)
WRAP(getrlimit)
WRAP(setrlimit)
WRAP(sysconf)
WRAP(sysinfo)
WRAP(syscall)
WRAP(clock_gettime)
WRAP(sigaction)
WRAP(sigprocmask)
WRAP(pthread_sigmask)
