/* A program may define malloc, or some of the C++ operators, itself. The forms that it leaves to us
 * must then call its own, as the standard library's would. */
#pragma once

#include "base/compiler.h"
#include "os/symbol.h"

/* Declares `name` as a name for our own `target`, which nothing can replace. */
#if __has_attribute(copy)
#define OWN_NAME(name, target)                                                                     \
    static __typeof__(target) name __attribute__((alias(#target), copy(target)))
#else
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name
#define OWN_NAME(name, target) static __typeof__(target) name __attribute__((alias(#target)))
#endif

/* Hides from the compiler, which takes the two names for one function. */
static inline uintptr_t address_unknown(uintptr_t address)
{
    __asm__("" : "+r"(address));
    return address;
}

#define SYMBOL_NAME(function) #function

/* Another address proves nothing: an executable that is not position-independent and takes the
 * function's address gives it one in its own jump table. */
#define IS_REPLACED(function, own)                                                                 \
    (address_unknown((uintptr_t)(function)) != (uintptr_t)(own) &&                                 \
     !symbol_is_ours_first(SYMBOL_NAME(function)))

bool malloc_is_replaced(void);

/* Whether malloc or any of the C++ operators is. */
bool operators_are_replaced(void);
