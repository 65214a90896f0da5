#include "os/options.h"

#include "base/bits.h"

#include <string.h>

#define LINE_SIZE 512
#define ECHO_MAX 80 /* of the user's own words, so that what is allowed still fits the line */
#define SEPARATORS ":,"

enum option_type { TYPE_FLAG, TYPE_NUMBER, TYPE_SIZE, TYPE_CHOICE, TYPE_PATH };

struct option {
    const char *name;
    size_t offset;
    const char *help;
    enum option_type type;
    uint64_t initial, least, most;
    const char *choices;
};

struct word {
    const char *start;
    size_t length;
};

static const struct option table[] = {
#define ROW(field, ...) {.name = #field, .offset = offsetof(struct options, field), __VA_ARGS__},
#define FLAG(field, value, text) ROW(field, .help = (text), .type = TYPE_FLAG, .initial = (value))
#define NUMBER(field, value, low, high, text)                                                      \
    ROW(field, .help = (text), .type = TYPE_NUMBER, .initial = (value), .least = (low),            \
        .most = (high))
#define SIZE(field, value, text)                                                                   \
    ROW(field, .help = (text), .type = TYPE_SIZE, .initial = (value), .most = UINT64_MAX)
#define CHOICE(field, list, text) ROW(field, .help = (text), .type = TYPE_CHOICE, .choices = (list))
#define PATH(field, text) ROW(field, .help = (text), .type = TYPE_PATH)
#include "os/options.def"
};

struct options options;

static bool word_equals(struct word word, struct word other)
{
    return word.length == other.length && memcmp(word.start, other.start, word.length) == 0;
}

/* One of the words in "a|b|c"; empty past the last. */
static struct word choice_at(const char *choices, uint64_t index)
{
    for (; index > 0 && *choices; index--) {
        choices += strcspn(choices, "|");
        choices += *choices == '|';
    }
    return (struct word){choices, strcspn(choices, "|")};
}

static bool parse_choice(const char *choices, struct word word, uint64_t *value)
{
    for (*value = 0; choice_at(choices, *value).length; ++*value)
        if (word_equals(word, choice_at(choices, *value)))
            return true;
    return false;
}

static bool parse_number(const struct option *option, struct word word, uint64_t *value)
{
    size_t at = 0;
    for (*value = 0; at < word.length && word.start[at] >= '0' && word.start[at] <= '9'; at++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, word.start[at] - '0', value))
            return false;
    if (at == 0)
        return false;
    if (at < word.length) {
        uint64_t unit;
        struct word suffix = {word.start + at, word.length - at};
        if (option->type != TYPE_SIZE || !parse_choice("K|k|M|m|G|g|T|t", suffix, &unit) ||
            __builtin_mul_overflow(*value, KIB << (unit / 2 * 10), value))
            return false;
    }
    return *value >= option->least && *value <= option->most;
}

static bool option_set(const struct option *option, struct options *result, struct word word)
{
    char *field = (char *)result + option->offset;
    uint64_t value = 0;
    switch (option->type) {
    case TYPE_PATH:
        if (word.length == 0 || word.length >= OPTION_PATH_MAX)
            return false;
        memcpy(field, word.start, word.length);
        field[word.length] = '\0';
        return true;
    case TYPE_FLAG:
        if (!parse_choice("0|1|false|true|no|yes", word, &value))
            return false;
        value %= 2;
        break;
    case TYPE_CHOICE:
        if (!parse_choice(option->choices, word, &value))
            return false;
        break;
    case TYPE_NUMBER:
    case TYPE_SIZE:
        if (!parse_number(option, word, &value))
            return false;
        break;
    }
    memcpy(field, &value, sizeof value);
    return true;
}

static void option_add_allowed(const struct option *option, struct text *line)
{
    switch (option->type) {
    case TYPE_FLAG:
        text_add(line, "0|1");
        break;
    case TYPE_NUMBER:
        text_add_decimal(line, option->least);
        text_add(line, "..");
        text_add_decimal(line, option->most);
        break;
    case TYPE_SIZE:
        text_add(line, "a number of bytes, with K, M, G or T if wanted");
        break;
    case TYPE_CHOICE:
        text_add(line, option->choices);
        break;
    case TYPE_PATH:
        text_add(line, "a file name of under ");
        text_add_decimal(line, OPTION_PATH_MAX);
        text_add(line, " bytes");
        break;
    }
}

static const struct option *option_named(struct word name)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (word_equals(name, (struct word){table[i].name, strlen(table[i].name)}))
            return &table[i];
    return NULL;
}

/* `word` is a bad value for `option`, or an unknown name if that is NULL. */
static void complain_of(const struct option *option, struct word word, line_sink *complain)
{
    char buffer[LINE_SIZE];
    struct text line = TEXT_IN(buffer);
    text_add(&line, "cling: CLING_OPTIONS: ");
    text_add(&line, option ? "bad value '" : "unknown option '");
    text_add_printable(&line, word.start, min_size(word.length, ECHO_MAX));
    text_add(&line, option ? "' for " : "'");
    text_add(&line, option ? option->name : "");
    text_add(&line, " (allowed: ");
    if (option)
        option_add_allowed(option, &line);
    for (size_t i = 0; !option && i < COUNT_OF(table); i++) {
        text_add(&line, i ? ", " : "");
        text_add(&line, table[i].name);
    }
    text_add(&line, ")");
    complain(&line);
}

/* Reads a value and returns what follows it. Quotes count only if they enclose all of it. */
static const char *read_value(const char *string, struct word *value)
{
    const char *closing = *string == '"' || *string == '\'' ? strchr(string + 1, *string) : NULL;
    if (closing && strcspn(closing + 1, SEPARATORS) == 0) {
        *value = (struct word){string + 1, (size_t)(closing - string - 1)};
        return closing + 1;
    }
    *value = (struct word){string, strcspn(string, SEPARATORS)};
    return string + value->length;
}

void options_parse(struct options *result, const char *string, line_sink *complain)
{
    while (*(string += strspn(string, SEPARATORS " \t\n"))) {
        struct word name = {string, strcspn(string, SEPARATORS "=")};
        struct word value = {"", 0};
        string += name.length;
        if (*string == '=')
            string = read_value(string + 1, &value);

        const struct option *option = option_named(name);
        if (!option)
            complain_of(NULL, name, complain);
        else if (!option_set(option, result, value))
            complain_of(option, value, complain);
    }
}

void options_set_defaults(struct options *result)
{
    memset(result, 0, sizeof *result);
    for (const struct option *option = table; option < table + COUNT_OF(table); option++)
        if (option->type != TYPE_PATH)
            memcpy((char *)result + option->offset, &option->initial, sizeof option->initial);
}

void options_print_help(line_sink *print)
{
    char buffer[LINE_SIZE];
    struct text line = TEXT_IN(buffer);
    text_add(&line, "cling: options, as CLING_OPTIONS=name=value:name=value");
    print(&line);
    for (const struct option *option = table; option < table + COUNT_OF(table); option++) {
        line = TEXT_IN(buffer);
        text_add(&line, "cling:   ");
        text_add(&line, option->name);
        text_add(&line, "=");
        if (option->type == TYPE_CHOICE)
            text_add_bytes(&line, option->choices, choice_at(option->choices, 0).length);
        else if (option->type != TYPE_PATH)
            text_add_decimal(&line, option->initial);
        text_add(&line, "  ");
        text_add(&line, option->help);
        text_add(&line, " (");
        option_add_allowed(option, &line);
        text_add(&line, ")");
        print(&line);
    }
}

void options_add_policy(struct text *text, enum policy policy)
{
    const struct option *option = option_named((struct word){"policy", strlen("policy")});
    struct word name = choice_at(option->choices, policy);
    text_add_bytes(text, name.start, name.length);
}
