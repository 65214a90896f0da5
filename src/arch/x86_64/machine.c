#include "arch/x86_64/machine.h"

struct probe_record probe_records[PROBE_COUNT];

bool machine_has_shadow_stack(void)
{
    /* RDSSP is a no-op where shadow stacks are off, or unknown to the processor. */
    uintptr_t shadow_pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(shadow_pointer));
    return shadow_pointer != 0;
}

bool machine_follows_call(uintptr_t address)
{
    enum { CALL_RELATIVE = 0xe8, GROUP_5 = 0xff, OPERATION_MASK = 0x38, CALL_INDIRECT = 0x10 };
    static const int indirect_lengths[] = {2, 3, 4, 6, 7};

    const unsigned char *end = (const unsigned char *)address;
    if (end[-5] == CALL_RELATIVE)
        return true;
    for (size_t i = 0; i < COUNT_OF(indirect_lengths); i++) {
        const unsigned char *call = end - indirect_lengths[i];
        if (call[0] == GROUP_5 && (call[1] & OPERATION_MASK) == CALL_INDIRECT)
            return true;
    }
    return false;
}
