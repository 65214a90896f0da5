#include "arch/arch.h"
#include "base/reader.h"

#include <string.h>

/* Operations of DWARF call frame information. ADVANCE and OFFSET hold an operand too. */
enum { KIND_MASK = 0xc0, ADVANCE = 0x40, OFFSET = 0x80 };
enum { NOTHING, ADVANCE_1 = 0x02, ADVANCE_4 = 0x04, REMEMBER = 0x0a, RECALL = 0x0b };
enum { TOGGLE_SIGNING = 0x2d, NOT_UNDERSTOOD = 0x3f };

/* The operands of the others: a digit for so many bytes, `n` for a number, `b` for a block. */
static const char *const operands[NOT_UNDERSTOOD + 1] = {
    [NOTHING] = "", [ADVANCE_1] = "1", [0x03] = "2",  [ADVANCE_4] = "4",     [0x05] = "nn",
    [0x06] = "n",   [0x07] = "n",      [0x08] = "n",  [0x09] = "nn",         [REMEMBER] = "",
    [RECALL] = "",  [0x0c] = "nn",     [0x0d] = "n",  [0x0e] = "n",          [0x0f] = "b",
    [0x10] = "nb",  [0x11] = "nn",     [0x12] = "nn", [0x13] = "n",          [0x14] = "nn",
    [0x15] = "nn",  [0x16] = "nb",     [0x2e] = "n",  [TOGGLE_SIGNING] = "",
};

struct operation {
    size_t code;
    size_t advance; /* in the function's code, in its unit */
};

static struct operation read_operation(struct reader *reader)
{
    size_t code = reader_fixed(reader, 1);
    if (code & KIND_MASK) {
        if ((code & KIND_MASK) == OFFSET)
            reader_number(reader);
        return (struct operation){code & KIND_MASK,
                                  (code & KIND_MASK) == ADVANCE ? code - ADVANCE : 0};
    }
    if (!operands[code])
        return (struct operation){NOT_UNDERSTOOD, 0};
    size_t value = 0;
    for (const char *form = operands[code]; *form; form++) {
        value = *form > '9' ? reader_number(reader) : reader_fixed(reader, (size_t)(*form - '0'));
        if (*form == 'b')
            reader_skip(reader, value);
    }
    return (struct operation){code, code >= ADVANCE_1 && code <= ADVANCE_4 ? value : 0};
}

/* The lowest bit of `states` says whether the address is signed, and the others what has been
 * remembered. */
static enum signing signing_after(struct reader operations, size_t distance, enum signing key)
{
    uint64_t states = 0;
    for (size_t reached = 0; operations.next < operations.end && reached <= distance;) {
        struct operation operation = read_operation(&operations);
        reached += operation.advance;
        if (operation.code == NOT_UNDERSTOOD)
            return SIGNING_UNKNOWN;
        if (operation.code == TOGGLE_SIGNING)
            states ^= 1;
        else if (operation.code == REMEMBER)
            states = states << 1 | (states & 1);
        else if (operation.code == RECALL)
            states >>= 1;
    }
    return states & 1 ? key : SIGNING_NONE;
}

/* An entry of .eh_frame, after its length. */
static struct reader record_at(const unsigned char *start)
{
    uint32_t length;
    memcpy(&length, start, sizeof length);
    return (struct reader){start + sizeof length, start + sizeof length + length};
}

void signing_read(struct unwind_notes *notes, const unsigned char *header, const void *entries,
                  size_t count, uintptr_t instruction)
{
    *notes = (struct unwind_notes){.signing = SIGNING_UNKNOWN};
    const struct {
        int32_t function, description;
    } *entry = entries;
    for (; count > 1; count -= count / 2)
        if ((uintptr_t)(header + entry[count / 2].function) <= instruction)
            entry += count / 2;
    if (count == 0)
        return;

    /* Compilers give the function's start as a distance in four bytes. */
    struct reader own = record_at(header + entry->description);
    const unsigned char *place = own.next;
    struct reader common = record_at(place - reader_fixed(&own, 4));
    const unsigned char *function = place + 4 + (int32_t)reader_fixed(&own, 4);
    reader_skip(&own, 4);
    reader_skip(&common, 5); /* its mark and its version */
    const char *letters = (const char *)common.next;
    if (function != header + entry->function || letters[0] != 'z')
        return;
    reader_skip(&own, reader_number(&own));
    reader_skip(&common, strlen(letters) + 1);
    size_t unit = reader_number(&common);

    *notes = (struct unwind_notes){SIGNING_UNKNOWN, own.next, own.end, own.next};
    if (unit)
        notes->signing = signing_after(own, (instruction - (uintptr_t)function) / unit,
                                       strchr(letters, 'B') ? SIGNING_KEY_B : SIGNING_KEY_A);
}

uint64_t signing_hide(struct unwind_notes *notes, const unsigned char *place, uint64_t word)
{
    notes->next = place < notes->next ? notes->start : notes->next;
    struct reader reader = {notes->next, notes->end};
    while (reader.next < reader.end && reader.next < place + sizeof word) {
        const unsigned char *start = reader.next;
        notes->next = start <= place ? start : notes->next;
        if (read_operation(&reader).code == TOGGLE_SIGNING && start >= place)
            word &= ~((uint64_t)UINT8_MAX << 8 * (start - place)); /* makes it NOTHING */
    }
    return word;
}
