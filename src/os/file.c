#include "os/file.h"

#include "os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

long file_open_regular(const char *path, size_t *size)
{
    long descriptor =
        SYSTEM_CALL(openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return descriptor;
    struct stat status = {0};
    long result = SYSTEM_CALL(newfstatat, descriptor, (long)"", (long)&status, AT_EMPTY_PATH);
    *size = (size_t)status.st_size;
    if (result == 0 && S_ISREG(status.st_mode))
        return descriptor;
    file_close(descriptor);
    return result ? result : -ESPIPE;
}

long file_read(long descriptor, char *buffer, size_t size)
{
    size_t done = 0;
    while (done < size) {
        long count = SYSTEM_CALL(read, descriptor, (long)(buffer + done), (long)(size - done));
        if (count == 0)
            break;
        if (count < 0 && count != -EINTR)
            return count;
        done += count > 0 ? (size_t)count : 0;
    }
    return (long)done;
}

long file_read_short(long folder, const char *path, char *buffer, size_t size)
{
    long descriptor = SYSTEM_CALL(openat, folder, (long)path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return descriptor;
    long count = SYSTEM_CALL(read, descriptor, (long)buffer, (long)size);
    file_close(descriptor);
    return count;
}

void file_close(long descriptor)
{
    SYSTEM_CALL(close, descriptor);
}
