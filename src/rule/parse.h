/* The text of rules. */
#pragma once

#include "rule/rule.h"

/* Adds the rules of a text, which becomes their storage and has room for one more byte. A bad line
 * gets one complaint, and the rest apply. */
void rules_parse(struct rules *result, const char *source, char *text, size_t size,
                 line_sink *complain);

/* A `line` of zero means the whole source. */
void rules_complain(const char *source, size_t line, const char *cause, line_sink *complain);
