#include "os/spare_file.h"

#include "os/system.h"

#include <fcntl.h>
#include <sys/stat.h>

/* Far above the numbers that programs choose or expect, and below the usual limit of 1,024. */
#define LOWEST_NUMBER 1000

static struct {
    long descriptor; /* zero if there is none */
    dev_t device;
    ino_t inode;
} spare;

/* Holding a pipe or a terminal open would be noticed at its other end. */
void spare_file_keep(long descriptor)
{
    struct stat status = {0};
    if (SYSTEM_CALL(fstat, descriptor, (long)&status) == 0 && S_ISREG(status.st_mode)) {
        spare.descriptor = SYSTEM_CALL(fcntl, descriptor, F_DUPFD_CLOEXEC, LOWEST_NUMBER);
        spare.device = status.st_dev;
        spare.inode = status.st_ino;
    }
    SYSTEM_CALL(close, descriptor);
}

long spare_file_descriptor(void)
{
    struct stat status = {0};
    bool is_same = spare.descriptor > 0 &&
                   SYSTEM_CALL(fstat, spare.descriptor, (long)&status) == 0 &&
                   status.st_dev == spare.device && status.st_ino == spare.inode;
    return is_same ? spare.descriptor : -1;
}
