#include "filter.h"

#include "cases.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int install(int call, int argument, uint16_t test, uint32_t operand, uint32_t action)
{
    uint32_t place = offsetof(struct seccomp_data, args) + (uint32_t)argument * sizeof(uint64_t);
    struct sock_filter steps[] = {
        {.code = BPF_LD | BPF_W | BPF_ABS, .k = offsetof(struct seccomp_data, nr)},
        {.code = BPF_JMP | BPF_JEQ, .k = (uint32_t)call, .jf = 2},
        {.code = BPF_LD | BPF_W | BPF_ABS, .k = place},
        {.code = BPF_JMP | test, .k = operand, .jt = 1},
        {.code = BPF_RET, .k = SECCOMP_RET_ALLOW},
        {.code = BPF_RET, .k = action},
    };
    unsigned flags = action == SECCOMP_RET_USER_NOTIF ? SECCOMP_FILTER_FLAG_NEW_LISTENER : 0;
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
                          &(struct sock_fprog){COUNT(steps), steps});
    if (result < 0)
        case_skip("this kernel refuses the seccomp filter");
    return (int)result;
}

void refuse_bits(int call, int argument, uint32_t bits)
{
    install(call, argument, BPF_JSET, bits, SECCOMP_RET_ERRNO | EINVAL);
}

void refuse_value(int call, int argument, uint32_t value)
{
    install(call, argument, BPF_JEQ, value, SECCOMP_RET_ERRNO | EINVAL);
}

int intercept(int call)
{
    return install(call, 0, BPF_JGE, 0, SECCOMP_RET_USER_NOTIF);
}
