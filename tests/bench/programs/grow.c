/* A child touches 32 MiB of a 512 MiB mapping and gives it all back just before it exits. */
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
    enum { MAPPED = 512 << 20, TOUCHED = 32 << 20 };
    if (fork() != 0) {
        int status;
        return wait(&status) < 0 || status != 0;
    }
    void *memory = mmap(NULL, MAPPED, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return 1;
    memset(memory, 1, TOUCHED);
    return munmap(memory, MAPPED);
}
