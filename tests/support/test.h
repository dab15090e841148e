// cmocka, and an assertion for wgops's statuses.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "wgops_lab.h"

#define assert_status(call, expected)                                              \
  do {                                                                             \
    wgops_status actual_status = (call);                                           \
    if (actual_status != (expected)) {                                             \
      fail_msg("%s gave status %d: %s", #call, actual_status, wgops_last_error()); \
    }                                                                              \
  } while (0)

#define assert_ok(call) assert_status(call, WGOPS_OK)
