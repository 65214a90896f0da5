/* Frame rules: how to get from a function's frame, at one call in it, to its caller's. libunwind
 * reads a rule from the module's unwind information once; using it then takes a load or two. */
#pragma once

#include "os/lock.h"

enum rule_kind {
    RULE_NONE,          /* no unwind information, or none that can be used: stop here */
    RULE_STACK_POINTER, /* the frame ends at sp + offset */
    RULE_FRAME_POINTER, /* at fp + offset */
    RULE_REALIGNED,     /* at the address stored at fp + offset; the caller's fp is stored at fp */
};

/* The return address is the last word of the frame. */
struct rule {
    int32_t offset;
    uint16_t saved_fp; /* how far below the frame's end the caller's fp lies; zero if unchanged */
    uint8_t kind : 2;
    bool is_pinned : 1; /* see pinned.h */
};

/* Prepares libunwind. Call before there are threads. */
void rules_start(void);

/* Reads the rule at a return address. Returns false if it cannot for now: before rules_start, or
 * if this thread is inside libunwind already. Call with no lock held. */
bool rule_read(uintptr_t return_address, struct rule *rule);

/* The same, for a function that a signal has stopped at any instruction. */
bool rule_read_interrupted(uintptr_t instruction, struct rule *rule);

void rule_locks(lock_action *action);
