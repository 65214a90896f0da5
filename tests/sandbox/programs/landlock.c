// A program that gives up the right to open files, and then ends with no standard error, as xz
// does.
#include "cases.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void forbid_writing_files(void)
{
    uint64_t handled = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG;
    long rules = syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (rules < 0)
        case_skip("this kernel has no Landlock");
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_landlock_restrict_self, rules, 0) == 0);
    CHECK(open("/dev/null", O_WRONLY) < 0 && errno == EACCES);
}

CASE(exit_under_landlock)
{
    forbid_writing_files();
    close(STDERR_FILENO);
}

CASE(free_twice_under_landlock)
{
    forbid_writing_files();
    void *object = malloc(48);
    void *again = hide_pointer(object);
    free(object);
    free(again);
}

CASE(put_a_file_over_every_descriptor_under_landlock)
{
    int own = open(case_argument(0), O_WRONLY);
    size_t replaced = 0;
    for (int number = own + 1; number < 1024; number++)
        if (fcntl(number, F_GETFD) >= 0)
            replaced += dup2(own, number) == number;
    report("replaced", replaced);
    forbid_writing_files();
}
