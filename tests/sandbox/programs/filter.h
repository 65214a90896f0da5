// Seccomp filters of one rule each. They hold for the calling thread and what it starts.
#pragma once

#include <stdint.h>

// Fails a call with EINVAL if the low half of an argument has one of these bits, or is this value.
void refuse_bits(int call, int argument, uint32_t bits);
void refuse_value(int call, int argument, uint32_t value);

// Makes each such call wait for an answer on the descriptor that is returned.
int intercept(int call);
