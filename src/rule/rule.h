/* Rules: each gives a stricter policy to the sites whose paths pass through some code. They are
 * read at start-up, and only read afterwards. docs/rules.md has the format. */
#pragma once

#include "base/bits.h"
#include "os/identity.h"
#include "os/options.h"

#define RULES_MAX 1024
#define RULES_TEXT_MAX MIB

/* Offsets in a module. An empty range is a function's entry. */
struct code_range {
    uintptr_t start, end;
};

/* Where a rule's target lies in one build of a module. */
struct code {
    struct code *next;
    struct bytes build_id;
    const char *module; /* its base name, or empty */
    size_t count;
    struct code_range ranges[];
};

struct rule {
    const char *text;   /* POLICY:TARGET */
    const char *target; /* within that */
    struct code *code;
    uint8_t policy;
    _Atomic bool is_stale; /* and has said so */
};

struct rules {
    struct rule *all;
    size_t count;
};

extern HIDDEN struct rules rules;

/* Some of the rules, by number. */
struct rule_set {
    uint64_t bits[RULES_MAX / WORD_BITS];
};

static inline size_t rules_count(void)
{
    return rules.count;
}

static inline const struct rule *rule_numbered(size_t number)
{
    return &rules.all[number];
}

static inline bool rule_set_has(const struct rule_set *set, size_t number)
{
    return set->bits[number / WORD_BITS] & bitmap_mask(number);
}

/* Reads the file that the option `rules` names, and then the variable CLING_RULES. */
void rules_start(line_sink *complain);

bool rules_want(enum policy policy);

/* For a policy that cannot be had. Call before any site is resolved. */
void rules_replace_policy(enum policy from, enum policy to);

/* The strictest of the set's policies and `least`. */
enum policy rule_set_policy(const struct rule_set *set, enum policy least);
