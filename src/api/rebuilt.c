#include "api/rebuilt.h"

#include "os/log.h"
#include "os/notes.h"

#include <cling_compiler.h>
#include <stdlib.h>
#include <string.h>

#define LINE_SIZE 512

static COLD _Noreturn void refuse(const char *module, uint32_t version)
{
    char buffer[LINE_SIZE];
    struct text line = TEXT_IN(buffer);
    const char *name = *module ? module : "the program";
    text_add(&line, "cling: ");
    text_add_printable(&line, name, strlen(name));
    text_add(&line, " was rebuilt for version ");
    text_add_decimal(&line, version);
    text_add(&line, " of the compiler interface, but this library has version ");
    text_add_decimal(&line, CLING_COMPILER_VERSION);
    log_line_to_stderr(&line);
    abort();
}

static void note_feature(const char *module, uint32_t feature, uint32_t version, void *context)
{
    struct rebuilt *rebuilt = context;
    if (version != CLING_COMPILER_VERSION)
        refuse(module, version);
    rebuilt->nullify |= feature == CLING_NOTE_NULLIFY;
    rebuilt->context |= feature == CLING_NOTE_CONTEXT;
}

struct rebuilt rebuilt_find(void)
{
    struct rebuilt rebuilt = {0};
    notes_visit(CLING_NOTE_NAME, note_feature, &rebuilt);
    return rebuilt;
}
