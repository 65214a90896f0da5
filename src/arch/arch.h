/* What a port must supply, and all that the rest of the library knows of a processor. A port is a
 * folder whose port.h defines what is declared here, so the compiler holds it to this list.
 *
 * Every port has 64-bit little-endian words, and a stack that grows downward. */
#pragma once

#include "base/compiler.h"

#include <elf.h>
#include <signal.h>
#include <sys/user.h>
#include <ucontext.h>

/* Frames. A port defines these structs, with at least the fields shown:
 *
 *   frame           an entry point's frame: saved_frame_pointer, and return_address without any
 *                   signature
 *   frame_rule      how to get from a function's frame, at one call in it, to its caller's, in the
 *                   low 63 bits of a word: kind, is_pinned if the probe must leave the call's
 *                   return address alone, and may_switch if the frame may lie on another stack
 *   frame_position  a function, stopped at a call: sp and fp as they will be when the call returns,
 *                   fp_slot where fp was read, and the call's return_slot
 *
 * THIS_FRAME points to the `struct frame` of the enclosing function, until the end of the block. */
struct frame;
struct frame_rule;
struct frame_position;

/* Follows a call that was given THIS_FRAME, to stop the compiler from making it a tail call. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

enum frame_rule_kind {
    FRAME_NONE,          /* no unwind information, or none that can be used: stop here */
    FRAME_STACK_POINTER, /* the frame ends at a distance from sp */
    FRAME_FRAME_POINTER, /* at a distance from fp */
    FRAME_REALIGNED,     /* at an address that is stored near fp */
};

/* The caller of the function whose frame this is. Its return slot is not for writing. */
static inline struct frame_position frame_caller(const struct frame *frame);

/* Two words below the caller's stack pointer, in whichever entry point. Each word that a walk reads
 * has an offset from there, and that of the saved frame pointer is zero. */
static inline uintptr_t frame_base(const struct frame *frame);
static inline uint32_t frame_offset_of(const struct frame *frame, const uintptr_t *word);
static inline uintptr_t frame_word_at(const struct frame *frame, size_t offset);

/* The words that a step follows as pointers. Given their values, its result is fixed. */
#define FRAME_LINKS_MAX 2
static inline size_t frame_links(const struct frame_position *position, struct frame_rule rule,
                                 const uintptr_t *links[FRAME_LINKS_MAX]);

/* Moves to the caller. It reads no word that `is_readable` has not accepted, and that covers the
 * new return slot. Returns false, having changed nothing, if the rule does not lead up the stack.
 */
typedef bool frame_word_check(uintptr_t address, void *context);
static inline bool frame_step(struct frame_position *position, struct frame_rule rule,
                              frame_word_check *is_readable, void *context);

/* Takes any signature off a word of the stack. An address stays as it is. */
static inline uintptr_t frame_word_strip(uintptr_t word);

/* Whether the return slot that a step has found can be made to lead to a probe's stub. If it can,
 * frame_redirect makes it lead there or back, signed as it was. */
static inline bool frame_can_redirect(const struct frame_position *position);
static inline void frame_redirect(const struct frame_position *position, uintptr_t address);

/* Reading a frame rule. libunwind steps over an imaginary frame, whose registers hold these marks.
 * A port gives libunwind's numbers for them as UNWIND_PC, UNWIND_FRAME_POINTER and UNWIND_LINK, the
 * last of which is negative if a call leaves its return address in no register. */
#define MARK_SP ((uint64_t)0x4100 << 48)
#define MARK_FP ((uint64_t)0x4200 << 48)
#define MARK_LINK ((uint64_t)0x4300 << 48)
#define MARK_LOADED ((uint64_t)0x0001 << 48) /* added to an address, the word stored there */
#define FRAME_MAX ((uint64_t)1 << 30)

/* What the step came to. */
struct marked_step {
    uint64_t ip, sp, fp; /* the caller's */
    uint64_t first_load;
    bool is_at_call; /* and not at an instruction that a signal has interrupted */
};

/* What a port reads for itself in a function's unwind information, because libunwind may not know
 * it. `entries` is the sorted table of .eh_frame_hdr, which starts at `header`. Each word that
 * libunwind reads of the module passes through unwind_notes_filter. */
struct unwind_notes;
static inline void unwind_notes_read(struct unwind_notes *notes, const void *header,
                                     const void *entries, size_t count, uintptr_t instruction);
static inline uint64_t unwind_notes_filter(struct unwind_notes *notes, uintptr_t address,
                                           uint64_t word);

/* The rule that gave the caller these registers. */
struct frame_rule frame_rule_of_marks(const struct marked_step *marks,
                                      const struct unwind_notes *notes);

/* Probes. A stub stores the two integer result registers in its record and goes on to the real
 * return address. It changes no register, no flag and no live byte of the stack, and unwinders can
 * step from any of its instructions. A port defines PROBE_STUB_SIZE, and PROBE_STUB_ENTRY as the
 * offset at which a stub is entered. */
#include "arch/probe_layout.h"

/* Where a stub leaves what it saw. A record is never reused, so its stub may run at any time. */
struct probe_record {
    uintptr_t resume; /* the return address that the stub replaced */
    _Atomic uintptr_t results[2];
    _Atomic uint8_t returned; /* published after the results */
    _Atomic uint32_t passes;  /* not the stub's: how often a stack walk came by */
};

_Static_assert(sizeof(struct probe_record) == PROBE_RECORD_SIZE, "see probe_layout.h");
_Static_assert(offsetof(struct probe_record, results) == PROBE_RECORD_RESULTS, "the same");
_Static_assert(offsetof(struct probe_record, returned) == PROBE_RECORD_RETURNED, "the same");

extern HIDDEN const char probe_stubs[];
extern HIDDEN struct probe_record probe_records[PROBE_COUNT];

/* Whether this thread's returns are checked against a second stack, which only the kernel writes.
 */
bool machine_has_shadow_stack(void);

/* What code reveals. */

/* Whether the bytes before `address` can be a call. Coroutine libraries make up return addresses,
 * and the unwind information found at those belongs to an unrelated function. */
bool machine_follows_call(uintptr_t address);

typedef bool bytes_check(uintptr_t address, size_t size, const void *context);

/* The function that the call before a return address names, directly or through a table; or zero.
 * Other bytes may look like such a call, so the result may be any address. */
uintptr_t machine_callee(uintptr_t return_address, bytes_check *is_readable, const void *context);

/* Where a function leads that is only a jump through a table, as the linker makes them; or zero. */
uintptr_t machine_jump_target(uintptr_t function, bytes_check *is_readable, const void *context);

/* What some code may do to the stack pointer that unwind information cannot know of. */
enum stack_change {
    STACK_FIXED,
    STACK_RESIZED, /* by an amount that is not a constant */
    STACK_LOADED,  /* it gets a value from elsewhere */
};

/* It may take data for such an instruction. */
enum stack_change machine_stack_change(uintptr_t start, uintptr_t end);

/* Single instructions. */

/* Sets a bit of a word, counting modulo 64, and returns whether it was set already. */
static inline bool machine_set_bit(uint64_t *bits, size_t index);

/* `bits` is not zero. */
static inline size_t machine_lowest_bit(uint64_t bits);

static inline void machine_pause(void);
static inline long machine_system_call(long number, const long arguments[6]);

/* Addresses. A port defines:
 *
 *   ADDRESS_BITS          of any address that the kernel maps unless it is asked for a higher one
 *   POINTER_INVALID_BITS  what -fcling=nullify sets in a pointer so that its use faults, which
 *                         includes CLING_INVALID_BIT and none of HEAP_ADDRESS_BITS
 *   ADDRESS_CONSTRAINT    how inline assembly takes a bare address in position-independent code,
 *   ADDRESS_OPERAND       and prints it, as its first operand
 *
 * The heap keeps to fewer bits on any processor, since interpreters put a value's type above. */
#define HEAP_ADDRESS_BITS 47

/* Faults. The thread that a signal has interrupted has GENERAL_REGISTERS. */
static inline uintptr_t general_register(const ucontext_t *context, size_t index);
static inline uintptr_t interrupted_pc(const ucontext_t *context);
static inline struct frame_position interrupted_position(const ucontext_t *context);
static inline void interrupted_go_to(ucontext_t *context, uintptr_t pc);

/* Whether the fault is known to be an emulator's, which leaves out what a kernel would say. */
static inline bool fault_is_emulated(const ucontext_t *context);

/* Of a page fault at an address. Sandboxes and emulators may not tell. */
enum access { ACCESS_UNKNOWN, ACCESS_READ, ACCESS_WRITE };
static inline enum access interrupted_access(const ucontext_t *context, uintptr_t address);

static inline bool fault_may_be_of_invalid_pointer(const siginfo_t *info,
                                                   const ucontext_t *context);

/* Accesses to memory that may no longer be mapped. They need a handler for SIGSEGV and SIGBUS that
 * calls guarded_recover. Their code lies between the two labels, and the second returns zero. */
extern HIDDEN const char guarded_start[], guarded_failure[];

/* Returns zero if the word cannot be read. It need not be aligned. */
HIDDEN uint64_t guarded_load(uintptr_t address);

/* Atomic. Each returns false if the memory held something else, or cannot be written. */
HIDDEN bool guarded_replace(uintptr_t address, uint64_t old, uint64_t value);
HIDDEN bool guarded_replace_byte(uintptr_t address, uint8_t old, uint8_t value);

/* The collector's view of pointers, and of a thread that ptrace has stopped. A port defines:
 *
 *   FURTHER_REGISTER_SETS  those beside NT_PRSTATUS that can hold a pointer; a kernel may lack some
 *   STACK_RED_ZONE         how far below the stack pointer a function may keep data */

/* The address that a word would reach as a pointer. */
static inline uintptr_t machine_address_in(uintptr_t word);

static inline uintptr_t stopped_stack_pointer(const struct user_regs_struct *registers);
static inline uintptr_t stopped_pc(const struct user_regs_struct *registers);

/* The system call that the thread is leaving. */
struct stopped_call {
    long number; /* negative if there is none, or the port cannot tell */
    long result;
    long arguments[6];
};

static inline struct stopped_call stopped_call_of(const struct user_regs_struct *registers);

/* Neither of these has any effect if a signal handler is to run first. The first has the kernel
 * make the call again. The second has the thread pass it to call_finish, which the collector
 * supplies, and return that result in its place. Other registers are kept, and unwinders can pass.
 */
static inline void stopped_call_repeat(struct user_regs_struct *registers);
static inline void stopped_call_divert(struct user_regs_struct *registers);
HIDDEN long call_finish(const struct stopped_call *stopped);

/* A system call for call_finish to make. Diverting it only sets `was_stopped`. */
struct finishing_result {
    long value;
    bool was_stopped;
};

static inline struct finishing_result finishing_call(long number, const long arguments[6]);
static inline bool stopped_call_is_finishing(const struct user_regs_struct *registers);

#if defined(__x86_64__)
#include "arch/x86_64/port.h"
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#include "arch/aarch64/port.h"
#else
#error "libcling has no port to this processor"
#endif

_Static_assert(sizeof(struct frame_rule) == sizeof(uint64_t), "a rule is read and written at once");
_Static_assert(ADDRESS_BITS >= HEAP_ADDRESS_BITS && GENERAL_REGISTERS > 0, "see above");
_Static_assert(POINTER_INVALID_BITS >> 63 && POINTER_INVALID_BITS << 16 == 0, "in the top bytes");
_Static_assert(PROBE_STUB_ENTRY > 0 && PROBE_STUB_ENTRY < PROBE_STUB_SIZE,
               "an unwinder looks up the byte before a return address");

/* The rest follows from the above. */

/* Every call leaves the stack aligned, so a function that finds it otherwise was jumped to. */
ALWAYS_INLINE bool frame_is_aligned(const struct frame_position *position)
{
    return position->sp % 16 == 0;
}

ALWAYS_INLINE uintptr_t frame_return_address(const struct frame_position *position)
{
    return frame_word_strip(*position->return_slot);
}

/* If the fault is in a guarded access, makes that return zero once the handler does. */
static inline bool guarded_recover(ucontext_t *context)
{
    uintptr_t pc = interrupted_pc(context);
    if (pc < (uintptr_t)guarded_start || pc >= (uintptr_t)guarded_failure)
        return false;
    interrupted_go_to(context, (uintptr_t)guarded_failure);
    return true;
}

/* Sets POINTER_INVALID_BITS in a heap pointer at any address, without touching its other bytes. */
static inline bool guarded_invalidate_unaligned(uintptr_t address)
{
    for (size_t i = 0; i < sizeof(uintptr_t); i++) {
        uint8_t bits = (uint8_t)(POINTER_INVALID_BITS >> 8 * i);
        if (bits && !guarded_replace_byte(address + i, 0, bits))
            return false;
    }
    return true;
}
