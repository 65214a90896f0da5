/* The library describes its own variables and structs in ELF notes, by which clingctl reads a
 * process from outside. The notes are constant and need no relocation, so they cost nothing at run
 * time. api/description.c has the format, and describes all that headers declare.
 *
 * A file describes its static variables itself, once:
 *
 *   DESCRIBE(VARIABLE("pools_created", created); VARIABLE("hot_bytes", total.hot))
 */
#pragma once

#include "arch/arch.h"

#define NOTE_SECTION ".note.cling"
#define NOTE_OWNER "cling"
#define NOTE_OF_ENTRIES 0x10

#define IN_NOTE(lines) ".pushsection " NOTE_SECTION ",\"a\",@note\n" lines "\n.popsection"

/* Only assembly can hold the distance to a variable, and only in a function does it take operands.
 * The function is empty, and is never called. */
#define DESCRIBE(...)                                                                              \
    __attribute__((used, cold)) static void describe(void)                                         \
    {                                                                                              \
        __asm__ volatile(IN_NOTE(".balign 4\n.long %c0, 8f - 7f, %c1\n"                            \
                                 ".asciz \"" NOTE_OWNER "\"\n.balign 4\n7:")                       \
                         :                                                                         \
                         : "i"(sizeof NOTE_OWNER), "i"(NOTE_OF_ENTRIES));                          \
        __VA_ARGS__;                                                                               \
        __asm__ volatile(IN_NOTE("8:\n.balign 4") : :);                                            \
    }

/* Where a variable, or a part of one, lies. */
#define VARIABLE(name, variable)                                                                   \
    __asm__ volatile(IN_NOTE(".asciz \"@" name "\"\n.uleb128 %c1\n.long " ADDRESS_OPERAND " - .")  \
                     :                                                                             \
                     : ADDRESS_CONSTRAINT(&(variable)), "i"(sizeof(__typeof__(variable))))

#define ENTRY(name, size, value)                                                                   \
    __asm__ volatile(IN_NOTE(".asciz \"" name "\"\n.uleb128 %c0, %c1") : : "i"(size), "i"(value))

#define CONSTANT(name) ENTRY("=" #name, 0, name)

/* A struct's size. The members that follow are its own. */
#define STRUCT(type) ENTRY(":" #type, sizeof(struct type), 0)
#define MEMBER(type, member)                                                                       \
    ENTRY("." #member, sizeof(__typeof__(((struct type *)0)->member)),                             \
          offsetof(struct type, member))
