/* Frame rules: how to get from a function's frame, at one call in it, to its caller's. libunwind
 * reads a rule from the module's unwind information once; using it then takes a load or two. */
#pragma once

#include "os/lock.h"

enum frame_rule_kind {
    FRAME_NONE,          /* no unwind information, or none that can be used: stop here */
    FRAME_STACK_POINTER, /* the frame ends at sp + offset */
    FRAME_FRAME_POINTER, /* at fp + offset */
    FRAME_REALIGNED,     /* at the address stored at fp + offset; the caller's fp is stored at fp */
};

/* The return address is the last word of the frame. */
struct frame_rule {
    int32_t offset;
    uint16_t saved_fp; /* how far below the frame's end the caller's fp lies; zero if unchanged */
    uint8_t kind : 2;
    bool is_pinned : 1; /* see pinned.h */
};

/* Prepares libunwind. Call before there are threads. */
void frame_rules_start(void);

/* Reads the rule at a return address. Returns false if it cannot for now: before frame_rules_start,
 * or if this thread is inside libunwind already. Call with no lock held. */
bool frame_rule_read(uintptr_t return_address, struct frame_rule *rule);

/* The same, for a function that a signal has stopped at any instruction. */
bool frame_rule_read_interrupted(uintptr_t instruction, struct frame_rule *rule);

void frame_rule_locks(lock_action *action);
