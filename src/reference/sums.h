// REDUCE, SCAN and DOT. An executor may take their terms in any order, so the range of a sum is
// relative to the sum of its terms' magnitudes.
#pragma once

#include "reference/evaluation.h"

void reduce_element(const step *step, int64_t index, bool with_range, value *out_value);
void scan_elements(const step *step, bool with_range, value *out_values);

// Reads both arguments whole, for dot_element(). Call dot_release() whatever this returns.
wgops_status dot_prepare(step *step, bool with_range);
void dot_element(const step *step, int64_t index, bool with_range, value *out_value);
void dot_release(step *step);
