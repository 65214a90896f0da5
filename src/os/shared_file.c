#include "os/shared_file.h"

#include "os/file.h"
#include "os/log.h"
#include "os/process.h"
#include "os/system.h"
#include "os/vm.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

static long map_new(long descriptor, size_t size)
{
    long result = SYSTEM_CALL(ftruncate, descriptor, (long)size);
    if (result == 0)
        result = SYSTEM_CALL(mmap, 0, (long)size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor);
    if (!system_failed(result)) {
        SYSTEM_CALL(madvise, result, (long)size, MADV_DONTFORK);
        /* Read-ahead would fill the page cache with the zeros of the unused part. */
        SYSTEM_CALL(madvise, result, (long)size, MADV_RANDOM);
    }
    return result;
}

struct shared_file shared_file_create(const char *path, size_t capacity)
{
    /* Passing the limit would raise SIGXFSZ. */
    capacity = min_size(capacity, process_limit(RLIMIT_FSIZE));
    long descriptor = log_create(path);
    if (descriptor < 0)
        return (struct shared_file){0};
    long start = map_new(descriptor, capacity);
    file_close(descriptor);
    if (system_failed(start)) {
        log_complain_of_file(path, -start);
        return (struct shared_file){0};
    }
    return (struct shared_file){.start = (char *)start, .capacity = capacity};
}

bool shared_file_back(struct shared_file *file, size_t size)
{
    if (size > file->capacity)
        return false;
    while (file->backed < size) {
        long page = (long)(file->start + file->backed);
        long result = SYSTEM_CALL(madvise, page, (long)vm_page_size, MADV_POPULATE_WRITE);
        if (result != 0 && result != -EINVAL) { /* kernels before 5.14 cannot tell */
            file->capacity = file->backed;
            return false;
        }
        file->backed += vm_page_size;
    }
    return true;
}
