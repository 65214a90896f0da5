#include "rule/rule.h"

#include "os/file.h"
#include "os/module.h"
#include "os/process.h"
#include "rule/parse.h"
#include "space/meta.h"

#include <errno.h>
#include <string.h>

#define VARIABLE "CLING_RULES"

struct rules rules;

static void read_file(const char *path, line_sink *complain)
{
    size_t size;
    long descriptor = file_open_regular(path, &size);
    long error = descriptor < 0 ? descriptor : size > RULES_TEXT_MAX ? -EFBIG : 0;
    char *text = error ? NULL : meta_allocate(size + 1);
    long count = text ? file_read(descriptor, text, size) : error ? error : -ENOMEM;
    if (descriptor >= 0)
        file_close(descriptor);
    if (count >= 0)
        rules_parse(&rules, path, text, (size_t)count, complain);
    else
        rules_complain(path, 0,
                       count == -EFBIG    ? "it is over 1 MiB"
                       : count == -ESPIPE ? "it is not a regular file"
                                          : strerrordesc_np((int)-count),
                       complain);
}

void rules_start(line_sink *complain)
{
    if (options.rules[0])
        read_file(options.rules, complain);
    const char *value = process_environment(VARIABLE);
    size_t size = value ? strlen(value) : 0;
    char *text = size ? meta_allocate(size + 1) : NULL;
    if (text)
        rules_parse(&rules, VARIABLE, memcpy(text, value, size + 1), size, complain);
    if (rules.count)
        modules_note_program_name();
}

bool rules_want(enum policy policy)
{
    for (size_t i = 0; i < rules.count; i++)
        if (rules.all[i].policy == policy)
            return true;
    return false;
}

void rules_replace_policy(enum policy from, enum policy to)
{
    for (size_t i = 0; i < rules.count; i++)
        if (rules.all[i].policy == from)
            rules.all[i].policy = (uint8_t)to;
}

enum policy rule_set_policy(const struct rule_set *set, enum policy least)
{
    for (size_t i = 0; i < rules.count; i++)
        if (rule_set_has(set, i) && rules.all[i].policy > least)
            least = (enum policy)rules.all[i].policy;
    return least;
}
