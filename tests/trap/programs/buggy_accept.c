// Preloaded into a server, this gives it a use after free at each connection.
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/socket.h>

#define OBJECTS 200

int accept4(int socket, __SOCKADDR_ARG address, socklen_t *size, int flags)
{
    __typeof__(accept4) *next = (__typeof__(accept4) *)dlsym(RTLD_NEXT, "accept4");
    int connection = next(socket, address, size, flags);
    for (volatile int i = 0; connection >= 0 && i < OBJECTS; i++) {
        int *volatile note = malloc(sizeof *note);
        free(note);
        *note = connection; // NOLINT(clang-analyzer-unix.Malloc)
    }
    return connection;
}
