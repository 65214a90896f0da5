#include "rule/parse.h"

#include "space/meta.h"

#include <string.h>

#define BLANKS " \t"
#define HEX_DIGITS "0123456789abcdefABCDEF"
#define UTF8_MARK "\xef\xbb\xbf"
#define NAME_SHOWN 256

struct parser {
    struct rules *result;
    const char *source;
    line_sink *complain;
    size_t line;
    bool has_stopped;

    struct rule *rule; /* that `code` lines belong to; NULL after a bad line */
    size_t rule_line;  /* zero before the first */
};

void rules_complain(const char *source, size_t line, const char *cause, line_sink *complain)
{
    char buffer[2 * NAME_SHOWN];
    struct text text = TEXT_IN(buffer);
    text_add(&text, line ? "cling: " : "cling: ignoring the rules of ");
    text_add_printable(&text, source, strnlen(source, NAME_SHOWN));
    if (line) {
        text_add(&text, ", line ");
        text_add_decimal(&text, line);
    }
    text_add(&text, ": ");
    text_add(&text, cause);
    complain(&text);
}

static char *trimmed(char *text)
{
    text += strspn(text, BLANKS);
    for (char *end = text + strlen(text); end > text && strchr(BLANKS, end[-1]);)
        *--end = '\0';
    return text;
}

static char *without_comment(char *line)
{
    for (char *mark = line; (mark = strchr(mark, '#')); mark++)
        if (mark == line || strchr(BLANKS, mark[-1]))
            return *mark = '\0', line;
    return line;
}

/* Cuts the first word off a trimmed text. */
static char *take_word(char **text)
{
    char *word = *text;
    *text += strcspn(word, BLANKS);
    if (**text)
        *(*text)++ = '\0';
    *text += strspn(*text, BLANKS);
    return word;
}

static bool starts_with_word(const char *line, const char *word)
{
    return strncmp(line, word, strlen(word)) == 0 && strchr(BLANKS, line[strlen(word)]);
}

static unsigned hex_value(char digit)
{
    unsigned index = (unsigned)(strchr(HEX_DIGITS, digit) - HEX_DIGITS);
    return index < 16 ? index : index - 6;
}

static bool take_offset(char **text, uintptr_t *offset)
{
    size_t digits = strncmp(*text, "0x", 2) == 0 ? strspn(*text + 2, HEX_DIGITS) : 0;
    if (digits == 0 || digits > 2 * sizeof *offset)
        return false;
    *offset = 0;
    for (*text += 2; digits > 0; digits--)
        *offset = *offset * 16 + hex_value(*(*text)++);
    return true;
}

static bool take_ranges(char *text, struct code *code)
{
    do {
        struct code_range *range = &code->ranges[code->count++];
        if (!take_offset(&text, &range->start))
            return false;
        range->end = range->start;
        if (*text == '-') {
            text++;
            if (!take_offset(&text, &range->end) || range->end <= range->start)
                return false;
        }
    } while (*text++ == ',');
    return text[-1] == '\0';
}

/* Turns the digits into bytes, in their place. */
static struct bytes build_id_from(char *digits)
{
    size_t count = strlen(digits);
    if (count % 2 || strspn(digits, HEX_DIGITS) != count)
        return (struct bytes){0};
    for (size_t i = 0; i < count / 2; i++)
        digits[i] = (char)(hex_value(digits[2 * i]) * 16 + hex_value(digits[2 * i + 1]));
    return (struct bytes){(const unsigned char *)digits, count / 2};
}

/* Each of these returns what is wrong with the line, or NULL. */

static const char *parse_code(struct parser *parser, char *rest)
{
    if (!parser->rule) /* a bad rule has had its message */
        return parser->rule_line ? NULL : "a 'code' line needs a rule above it";
    struct bytes build_id = build_id_from(take_word(&rest));
    if (!build_id.size)
        return "the build id is not an even number of hexadecimal digits";
    char *offsets = take_word(&rest);
    size_t count = 1;
    for (const char *comma = offsets; (comma = strchr(comma, ',')); comma++)
        count++;
    struct code *code = meta_allocate(sizeof *code + count * sizeof *code->ranges);
    if (!code)
        return "there is no memory for it";
    if (!take_ranges(offsets, code)) {
        meta_free(code);
        return "the offsets are not like 0x1200-0x1260,0x1400";
    }
    code->build_id = build_id;
    code->module = rest;
    code->next = parser->rule->code;
    parser->rule->code = code;
    return NULL;
}

static enum policy policy_named(const char *name)
{
    for (enum policy policy = POLICY_CONTEXT; policy <= POLICY_TRAP; policy++) {
        char buffer[NAME_SHOWN];
        options_add_policy(&TEXT_IN(buffer), policy);
        if (strcmp(name, buffer) == 0)
            return policy;
    }
    return POLICY_SITE;
}

static const char *parse_rule(struct parser *parser, char *line)
{
    char *colon = strchr(line, ':');
    if (!colon)
        return "a rule is POLICY:TARGET, such as once:session_open";
    *colon = '\0';
    enum policy policy = policy_named(trimmed(line));
    char *target = trimmed(colon + 1);
    if (policy == POLICY_SITE)
        return "the policy of a rule is once, trap or context";
    if (!*target)
        return "the rule has no target";

    struct rules *result = parser->result;
    if (result->count == RULES_MAX) {
        parser->has_stopped = true;
        return "there are more than 1024 rules; ignoring the rest";
    }
    if (!result->all && !(result->all = meta_allocate(RULES_MAX * sizeof *result->all)))
        return "there is no memory for it";
    colon = line + strlen(line);
    *colon = ':';
    parser->rule = &result->all[result->count++];
    *parser->rule = (struct rule){.text = line,
                                  .target = memmove(colon + 1, target, strlen(target) + 1),
                                  .policy = (uint8_t)policy};
    return NULL;
}

/* Source lines, frames and C++ names mean nothing without debug information. */
static void end_rule(struct parser *parser)
{
    const struct rule *rule = parser->rule;
    if (rule && !rule->code && (strpbrk(rule->target, ":(<") || strstr(rule->target, "+0x")))
        rules_complain(parser->source, parser->rule_line,
                       "this target needs a 'code' line, which clingctl rules writes",
                       parser->complain);
    parser->rule = NULL;
}

static const char *parse_line(struct parser *parser, char *line)
{
    if (strncmp(line, UTF8_MARK, strlen(UTF8_MARK)) == 0) /* files may have been joined */
        line += strlen(UTF8_MARK);
    line = trimmed(without_comment(line));
    if (!*line)
        return NULL;
    if (starts_with_word(line, "code")) {
        take_word(&line);
        return parse_code(parser, line);
    }
    end_rule(parser);
    if (starts_with_word(line, "version")) {
        take_word(&line);
        parser->rule_line = 0;
        parser->has_stopped = strcmp(line, "1") != 0;
        return parser->has_stopped ? "only version 1 is known; ignoring the rest" : NULL;
    }
    parser->rule_line = parser->line;
    return parse_rule(parser, line);
}

void rules_parse(struct rules *result, const char *source, char *text, size_t size,
                 line_sink *complain)
{
    if (memchr(text, '\0', size)) {
        rules_complain(source, 0, "it has zero bytes, as UTF-16 has; save it as UTF-8", complain);
        return;
    }
    text[size] = '\0';
    struct parser parser = {.result = result, .source = source, .complain = complain};
    while (*text && !parser.has_stopped) {
        char *line = text;
        char *end = line + strcspn(line, "\r\n");
        text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        parser.line++;
        const char *cause = parse_line(&parser, line);
        if (cause)
            rules_complain(source, parser.line, cause, complain);
    }
    end_rule(&parser);
}
