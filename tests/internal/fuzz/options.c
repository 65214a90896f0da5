/* libFuzzer target: whatever CLING_OPTIONS holds, every option ends up in its range, and every
 * complaint is one printable line. */
#include "os/options.h"

#include "rig.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_complaint(struct text *line)
{
    static const char prefix[] = "cling: CLING_OPTIONS: ";
    REQUIRE(strncmp(line->data, prefix, strlen(prefix)) == 0, "no prefix: %s", line->data);
    REQUIRE(strlen(line->data) == line->length && line->data[line->length - 1] == ')',
            "cut short: %s", line->data);
    for (const char *at = line->data; *at; at++)
        REQUIRE((unsigned char)*at >= ' ', "a control character in: %s", line->data);
}

static uint64_t last_choice(const char *choices)
{
    uint64_t index = 0;
    while (*choices)
        index += *choices++ == '|';
    return index;
}

static void check_range(const char *name, uint64_t value, uint64_t least, uint64_t most)
{
    REQUIRE(value >= least && value <= most, "%s is out of range", name);
}

static void check_ranges(const struct options *result)
{
#define FLAG(name, ...) check_range(#name, result->name, 0, 1);
#define NUMBER(name, initial, least, most, help) check_range(#name, result->name, least, most);
#define SIZE(...)
#define CHOICE(name, choices, help) check_range(#name, result->name, 0, last_choice(choices));
#define PATH(name, help) REQUIRE(memchr(result->name, 0, OPTION_PATH_MAX), #name " has no end");
#include "os/options.def"
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *string = strndup((const char *)data, size);
    REQUIRE(string, "no memory");
    struct options result;
    options_set_defaults(&result);
    options_parse(&result, string, check_complaint);
    check_ranges(&result);
    free(string);
    return 0;
}
