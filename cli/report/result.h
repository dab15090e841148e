// Results are kept as the JSON that users get. Tables and pages are drawn from that.
#pragma once

#include "spec/fields.h"

enum { RESULT_FORMAT = 1 };

// Sets "status", and on failure "message" from the last error.
void result_set_status(json_t *result, wgops_status status);
bool result_is(const json_t *result, const char *status);

// "2.41 us", "1.30 ms" and so on.
const char *time_text(owner *owner, double microseconds);
// "WORKGROUP_SIZE=256 VECTOR_BYTES=16".
const char *tunables_text(owner *owner, json_t *tunables);

json_t *json_of_device(const wgops_device_info *info);
