#include "site/pinned.h"

#include "base/bits.h"
#include "os/symbol.h"

/* The pointer encodings that compilers use in an exception table. */
enum { ENCODING_LEB128 = 0x01, ENCODING_FOUR_BYTES = 0x03, ENCODING_OMITTED = 0xff };

/* Reads zeros past its end. */
struct reader {
    const unsigned char *next, *end;
};

static size_t read_byte(struct reader *reader)
{
    return reader->next < reader->end ? *reader->next++ : 0;
}

static size_t read_number(struct reader *reader, size_t encoding)
{
    enum { MORE = 0x80 };
    size_t value = 0;
    if (encoding == ENCODING_FOUR_BYTES) {
        for (unsigned shift = 0; shift < 32; shift += 8)
            value |= read_byte(reader) << shift;
        return value;
    }
    size_t byte = MORE;
    for (unsigned shift = 0; byte >= MORE && shift < WORD_BITS; shift += 7) {
        byte = read_byte(reader);
        value |= byte % MORE << shift;
    }
    return value;
}

/* Whether an exception table lists the call as one that exceptions pass, with at most a clean-up.
 * A call that it does not list ends the program. */
static bool table_lets_pass(struct reader table, size_t offset)
{
    if (read_byte(&table) != ENCODING_OMITTED) /* the base of the landing pads */
        return false;
    if (read_byte(&table) != ENCODING_OMITTED) /* the place of the types */
        read_number(&table, ENCODING_LEB128);
    size_t encoding = read_byte(&table);
    size_t size = read_number(&table, ENCODING_LEB128);
    if ((encoding != ENCODING_LEB128 && encoding != ENCODING_FOUR_BYTES) ||
        size > (size_t)(table.end - table.next))
        return false;
    for (table.end = table.next + size; table.next < table.end;) {
        size_t start = read_number(&table, encoding);
        size_t length = read_number(&table, encoding);
        read_number(&table, encoding); /* the landing pad */
        size_t action = read_number(&table, ENCODING_LEB128);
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
