/* x86-64: the form of addresses. */
#pragma once

#include "base/compiler.h"

#include <cling_compiler.h>
#include <signal.h>

/* The kernel maps memory above this many bits only for a program that asks for it by address. */
#define ADDRESS_BITS 47

/* What -fcling=nullify sets in a pointer, so that its use faults. */
#define POINTER_INVALID_BITS CLING_INVALID_BIT

/* An address with the top bit set gives a fault that comes with no details. */
static inline bool fault_may_be_of_invalid_pointer(const siginfo_t *info)
{
    return info->si_code == SI_KERNEL;
}
