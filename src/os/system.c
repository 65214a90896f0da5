#include "os/system.h"

#include "arch/arch.h"

long system_call(long number, const long arguments[6])
{
    return machine_system_call(number, arguments);
}
