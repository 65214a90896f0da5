/* CLING_OPTIONS. The options are set once, at start-up, and only read afterwards. */
#pragma once

#include "base/compiler.h"
#include "base/text.h"

#define OPTION_PATH_MAX 1024

/* The choices of options.def, in its order. Each policy is stricter than those before it. */
enum policy { POLICY_SITE, POLICY_CONTEXT, POLICY_ONCE, POLICY_TRAP };
enum { EXHAUSTION_SITE, EXHAUSTION_FAIL };

struct options {
#define FLAG(name, ...) uint64_t name;
#define NUMBER(name, ...) uint64_t name;
#define SIZE(name, ...) uint64_t name;
#define CHOICE(name, ...) uint64_t name;
#define PATH(name, ...) char name[OPTION_PATH_MAX];
#include "os/options.def"
#undef FLAG
#undef NUMBER
#undef SIZE
#undef CHOICE
#undef PATH
};

extern HIDDEN struct options options;

/* Receives one line, without its end. */
typedef void line_sink(struct text *line);

void options_set_defaults(struct options *result);

/* Applies "name=value" pairs, parted by colons or commas; a value may be quoted. A bad pair
 * changes nothing, and gets one line of complaint. */
void options_parse(struct options *result, const char *string, line_sink *complain);

void options_print_help(line_sink *print);

void options_add_policy(struct text *text, enum policy policy);
