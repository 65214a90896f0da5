/* An object of the library's, with every step of its life checked: against the model, and against
 * the contents that it was given. A breach ends the process. */
#pragma once

#include "rig.h"

/* Sites up to this number are found from the stack, behind two wrappers. Higher ones are named. */
#define STACK_SITES 4

struct item {
    unsigned char *start; /* NULL if there is no object */
    size_t size;
    uint16_t site, thread;
    unsigned char stamp;
};

/* Starts the library, and the model for its policy. */
bool items_start(const char *settings);

/* These return false if the library had no memory. That is a breach unless the kernel has refused
 * a call. */
bool item_create(struct item *item, struct wish wish);
bool item_resize(struct item *item, size_t size);

void item_check(const struct item *item);
void item_destroy(struct item *item);

/* The requests that have failed. */
size_t items_refused(void);
