// Failing with a message, and passing failures up.
#pragma once

#include "wgops_lab.h"

// A macro, so that analysers see which status comes back.
#define fail(status, ...) (wgops_set_last_error(__VA_ARGS__), (wgops_status)(status))
#define fail_no_memory() fail(WGOPS_OUT_OF_MEMORY, "out of host memory")

#define TRY(call)                                  \
  do {                                             \
    wgops_status try_status = (call);              \
    if (try_status != WGOPS_OK) return try_status; \
  } while (0)

// Refuses a NULL argument of a public function.
#define REQUIRE(argument)                                                               \
  do {                                                                                  \
    if (!(argument)) return fail(WGOPS_INVALID, "%s: %s is NULL", __func__, #argument); \
  } while (0)

// Refuses its list that is NULL or has a negative count. An empty one may be NULL.
#define REQUIRE_LIST(items, count)                                                       \
  do {                                                                                   \
    if ((count) < 0) return fail(WGOPS_INVALID, "%s: %s is negative", __func__, #count); \
    if (count) REQUIRE(items);                                                           \
  } while (0)
