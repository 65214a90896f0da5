#include "base/text.h"

#include <string.h>

static void text_add_char(struct text *text, char character)
{
    if (!text_is_full(text))
        text->data[text->length++] = character;
    text->data[text->length] = '\0';
}

void text_add_bytes(struct text *text, const char *bytes, size_t count)
{
    text->data[text->length] = '\0';
    for (size_t i = 0; i < count; i++)
        text_add_char(text, bytes[i]);
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_add_printable(struct text *text, const char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        text_add_char(text, (char)(byte < ' ' || byte == 0x7f ? '?' : byte));
    }
}

static void text_add_number(struct text *text, uint64_t value, unsigned base)
{
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = "0123456789abcdef"[value % base];
        value /= base;
    } while (value);
    text_add_bytes(text, digits + first, sizeof digits - first);
}

void text_add_decimal(struct text *text, uint64_t value)
{
    text_add_number(text, value, 10);
}

void text_add_hex(struct text *text, uint64_t value)
{
    text_add(text, "0x");
    text_add_number(text, value, 16);
}
