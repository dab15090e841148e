// A tensor as a spec describes it: a dtype, a shape, and a `dist` or `data`.
#pragma once

#include "spec/generator.h"

// `fallback` gives the values of a tensor that names none, and the seed of one that has none.
// `document` is the spec that a `$ref` points into. The tensor is made on `device` if that is the
// CPU and on the host otherwise, and is refused if it is too large for `device`.
wgops_status tensor_read(owner *owner, const json_t *description, const json_t *document,
                         const generator *fallback, wgops_device *device,
                         wgops_tensor **out_tensor);
