// Attributes written as JSON.
#pragma once

#include "common.h"

// `document` is the spec that a tensor's `$ref` points into.
wgops_status attr_read(owner *owner, const char *name, const json_t *value, const json_t *document,
                       wgops_attr *out_attr);
