// Stopping early without losing results.
#pragma once

#include <signal.h>

// The signal that asked to stop, or 0. The case at hand is then wound up, and the results reported.
extern volatile sig_atomic_t interrupted;

// From here on, a first SIGINT or SIGTERM, or a closed pipe, only sets `interrupted`.
void catch_interrupts(void);
