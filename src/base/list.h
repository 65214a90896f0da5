/* An intrusive circular list. A zeroed list is empty, and a list may be moved: no link points
 * back at it. */
#pragma once

#include "base/compiler.h"

struct link {
    struct link *next;
    struct link *previous;
};

struct list {
    struct link *first;
};

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))

static inline void list_append(struct list *list, struct link *link)
{
    struct link *first = list->first;
    if (!first) {
        list->first = link->next = link->previous = link;
        return;
    }
    link->next = first;
    link->previous = first->previous;
    first->previous->next = link;
    first->previous = link;
}

static inline void list_prepend(struct list *list, struct link *link)
{
    list_append(list, link);
    list->first = link;
}

static inline void list_remove(struct list *list, struct link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    if (list->first == link)
        list->first = link->next == link ? NULL : link->next;
}

/* The link after `link`, or NULL after the last. */
static inline struct link *list_next(const struct list *list, const struct link *link)
{
    return link->next == list->first ? NULL : link->next;
}
