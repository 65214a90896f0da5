#include "site/pinned.h"

#include "base/reader.h"
#include "os/symbol.h"

/* The pointer encodings that compilers use in an exception table. */
enum { ENCODING_LEB128 = 0x01, ENCODING_FOUR_BYTES = 0x03, ENCODING_OMITTED = 0xff };

static size_t read_encoded(struct reader *reader, size_t encoding)
{
    return encoding == ENCODING_FOUR_BYTES ? reader_fixed(reader, 4) : reader_number(reader);
}

/* Whether an exception table lists the call as one that exceptions pass, with at most a clean-up.
 * A call that it does not list ends the program. */
static bool table_lets_pass(struct reader table, size_t offset)
{
    if (reader_fixed(&table, 1) != ENCODING_OMITTED) /* the base of the landing pads */
        return false;
    if (reader_fixed(&table, 1) != ENCODING_OMITTED) /* the place of the types */
        reader_number(&table);
    size_t encoding = reader_fixed(&table, 1);
    size_t size = reader_number(&table);
    if ((encoding != ENCODING_LEB128 && encoding != ENCODING_FOUR_BYTES) ||
        size > (size_t)(table.end - table.next))
        return false;
    for (table.end = table.next + size; table.next < table.end;) {
        size_t start = read_encoded(&table, encoding);
        size_t length = read_encoded(&table, encoding);
        read_encoded(&table, encoding); /* the landing pad */
        size_t action = reader_number(&table);
        if (offset - start < length)
            return action == 0;
    }
    return false;
}

/* An unwinder first finds the frame that will catch, and then runs the clean-ups on the way there,
 * which may allocate. It knows that frame again by its stack pointer, which a stub right below it
 * would share. So no stub goes there. */
static bool may_catch(uintptr_t instruction, const struct module *module,
                      const struct procedure *procedure)
{
    if (!procedure->personality && !procedure->exception_table)
        return false;
    if (!procedure->personality || !module_contains(module, procedure->exception_table))
        return true;
    struct reader table = {(const unsigned char *)procedure->exception_table,
                           (const unsigned char *)module->end};
    return !table_lets_pass(table, instruction - procedure->start);
}

/* These compilers emit unwind information, and yet their garbage collectors look each return
 * address up in tables of their own. */
static bool has_collected_frames(const struct module *module)
{
    static const char *const marks[] = {
        "caml_frametable",                   /* an OCaml program */
        "caml_plugin_header",                /* an OCaml plugin */
        "_kDartIsolateSnapshotInstructions", /* Dart, compiled ahead of time */
    };
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (symbol_find(module, marks[i]))
            return true;
    return false;
}

bool call_is_pinned(uintptr_t instruction, const struct module *module,
                    const struct procedure *procedure)
{
    return may_catch(instruction, module, procedure) || has_collected_frames(module);
}
