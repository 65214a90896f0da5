/* libFuzzer target: whatever a file of rules holds, the rules and complaints are sound. */
#include "rule/parse.h"
#include "space/meta.h"

#include "rig.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The sanitizer's heap stands in for the metadata, so that it sees an overrun. */
void *meta_allocate(size_t size)
{
    return calloc(1, size);
}

void meta_free(void *pointer)
{
    free(pointer);
}

static void check_complaint(struct text *line)
{
    for (const char *at = line->data; *at; at++)
        REQUIRE((unsigned char)*at >= ' ', "a control character in: %s", line->data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = malloc(size + 1);
    REQUIRE(text, "no memory");
    struct rules result = {0};
    rules_parse(&result, "file", memcpy(text, data, size), size, check_complaint);
    for (struct rule *rule = result.all; rule && rule < result.all + result.count; rule++) {
        REQUIRE(*rule->target && rule->target == strchr(rule->text, ':') + 1, "bad rule: %s",
                rule->text);
        for (struct code *code; (code = rule->code); free(code)) {
            rule->code = code->next;
            for (size_t i = 0; i < code->count; i++)
                REQUIRE(code->ranges[i].start <= code->ranges[i].end, "a range runs backwards");
        }
    }
    free(result.all);
    free(text);
    return 0;
}
