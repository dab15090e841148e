#pragma once

#include "common.h"

// Prints a model's kernels, those alike on one line and the dearest first, and its other times.
void print_breakdown(FILE *out, const json_t *result);
