/* A thread's number and name, as the kernel has them. All of this is async-signal-safe. */
#pragma once

#include "base/compiler.h"

/* The kernel's number for this thread. It takes no system call. */
uint32_t thread_number(void);

#define THREAD_NAME_SIZE 16

/* Each leaves the name empty if it cannot be had. The second needs /proc, and a live thread. */
void thread_read_own_name(char name[THREAD_NAME_SIZE]);
void thread_read_name(uint32_t number, char name[THREAD_NAME_SIZE]);
