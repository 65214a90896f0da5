/* The collector's guarantee, stated apart from the library: the test keeps pointers to some objects
 * that it has freed, and objects if what they point to is handed out against the policy's rule. */
#pragma once

#include "model.h"

/* Call before the object is freed. `choice` picks the place, whose earlier pointer is dropped, and
 * where in or just past the object the pointer points. */
void kept_add(struct birth object, size_t choice);

/* Returns how a new object breaks the guarantee, or NULL. */
const char *kept_check(struct birth birth, enum reuse rule);
