// Carrying a slot's access through the expressions that move elements.
#pragma once

#include "plan/draft.h"

// Gives each point its own row-major number.
element_access access_dense(const kernel *kernel);
bool access_equal(const kernel *kernel, const element_access *a, const element_access *b);
// How many points are inside the window.
int64_t access_points(const kernel *kernel, const element_access *access);

// These may split axes of the draft, and return false where the result would not be an access.
bool access_through_layout(slot *slot, const layout *layout, element_access *out_access);
// An access into each part of a JOIN. Their windows meet along `out_axis`; one may be empty.
bool access_through_join(slot *slot, element_access out_parts[2], int *out_axis);
