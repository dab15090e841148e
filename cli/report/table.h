// The table of results.
#pragma once

#include "common.h"

void table_print_heading(FILE *out, int name_width);
void table_print_case(FILE *out, int name_width, const json_t *result);
