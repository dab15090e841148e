// Cuts kernels whose tensors are past one binding into pieces that fit.
#pragma once

#include "core/device.h"
#include "ir/kernel.h"

typedef LIST(kernel) kernel_list;

// Appends copies of the pieces, made in `arena`. Dense loads and stores are then no larger than a
// binding, unless a single row of a reduction is. The others may still span several.
wgops_status split_kernel(const kernel *whole, const profile *profile, arena *arena,
                          kernel_list *out_pieces);
