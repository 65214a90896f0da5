// Functions whose compiled code test_passes.py reads.
#include <stdatomic.h>
#include <stddef.h>

struct cursor {
    char *position, *mark;
    size_t number;
};

void unknown(void);

void steps_on(struct cursor *cursor)
{
    cursor->position++;
}

void stores_no_heap_pointer(struct cursor *cursor, size_t index)
{
    static char text[100];
    cursor->position = text + index;
    cursor->mark = NULL;
}

void stores_a_number(struct cursor *cursor, char *text)
{
    cursor->number = (size_t)text;
}

void steps_another(struct cursor *cursor)
{
    cursor->position = cursor->mark + 1;
}

void steps_after_a_call(struct cursor *cursor)
{
    char *position = cursor->position;
    unknown();
    cursor->position = position + 1;
}

void loop_that_cannot_free(struct cursor *cursor, char *text)
{
    for (; *text; text++)
        cursor->position = text;
}

void loop_that_calls(struct cursor *cursor, char *text)
{
    for (; *text; text++) {
        cursor->position = text;
        unknown();
    }
}

void loop_that_waits(struct cursor *cursor, char *text, atomic_int *is_done)
{
    for (; !atomic_load(is_done); text++)
        cursor->position = text;
}

char overwritten_before_any_call(struct cursor *cursor, char *text)
{
    cursor->position = text;
    char first = *text;
    if (first)
        *text = text[1];
    cursor->position = NULL;
    return first;
}

char in_a_local_that_ends_before_any_call(char *text, size_t put, size_t taken)
{
    char *places[8] = {0};
    places[put] = text;
    return *places[taken];
}

void overwritten_after_a_call(struct cursor *cursor, char *text)
{
    cursor->position = text;
    unknown();
    cursor->position = NULL;
}

void overwritten_on_one_path(struct cursor *cursor, char *text)
{
    cursor->position = text;
    if (*text) {
        text[1] = text[2];
        cursor->position = NULL;
    }
}

void each_in_its_own_place(char **places, char *text)
{
    while (*text)
        *places++ = text++;
    unknown();
}

struct point {
    double x, y;
};

void copies_numbers(struct point *to, const struct point *from)
{
    *to = *from;
}

void copies_pointers(struct cursor *to, const struct cursor *from)
{
    *to = *from;
}
