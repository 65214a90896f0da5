/* What is known about one return address, on whatever path: its frame rule, and whether the
 * function that it lies in is a wrapper. A call outlasts its module, and is in use again if the
 * same code is loaded again, at whatever address. */
#pragma once

#include "rule/rule.h"
#include "site/frame_rule.h"

enum verdict { VERDICT_OPEN, VERDICT_PLAIN, VERDICT_WRAPPER };

struct call {
    _Atomic uintptr_t address;
    _Atomic uint64_t frame_rule;      /* packed, with a mark that it has been read */
    _Atomic uint32_t function_offset; /* from its function's start; read with the frame rule */
    uint32_t number;
    const struct rule_set *rules; /* that it falls under, or NULL */
    _Atomic uint32_t open_bytes;  /* allocated through it while the verdict was open */
    _Atomic uint8_t verdict;
    _Atomic uint8_t recursions; /* see site.c */
    _Atomic bool unloaded;

    /* Under the sites' lock. */
    bool was_unloaded;
    uint32_t newest_site; /* of those whose paths end here */
    struct call *next;    /* in the same module, if that can be unloaded */
    struct trial *trial;  /* while a verdict is being sought */
};

/* Covers every change to calls and sites. */
extern HIDDEN struct lock sites_lock;

/* Finds or adds the call at an address; NULL if there is no memory. Call with no lock held. */
struct call *call_at(uintptr_t address);

/* The call's rule, which is FRAME_NONE if it has none; false if it cannot be read just now. Call
 * with no lock held. */
bool call_frame_rule(struct call *call, struct frame_rule *rule);

/* The start of its function, once the frame rule has been read. */
static inline uintptr_t call_function(const struct call *call)
{
    return LOAD(call->address) - LOAD(call->function_offset);
}

/* Whether `pointer` is the loader's record of a module with calls. Freeing that is the one sign of
 * unloading that covers glibc's own modules too. Call with no lock held. */
bool calls_know_module(const void *pointer);

/* Puts away and returns the calls of a module. The sites' lock is held. */
struct call *calls_unload(const void *record);
