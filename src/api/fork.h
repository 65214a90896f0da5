/* Keeps the heap whole across fork. */
#pragma once

/* This goes through libc, and may come back to malloc. */
void fork_handlers_start(void);
