#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[2048];

void wgops_set_last_error(const char *format, ...) {
  char message[sizeof last_error];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  memcpy(last_error, message, strlen(message) + 1);
}

wgops_status wgops_blame(wgops_status status, const char *place, ...) {
  if (status == WGOPS_OK) return status;
  char text[sizeof last_error];
  va_list arguments;
  va_start(arguments, place);
  vsnprintf(text, sizeof text, place, arguments);
  va_end(arguments);
  return fail(status, "%s: %s", text, last_error);
}

const char *wgops_last_error(void) { return last_error; }

const char *wgops_version(void) { return WGOPS_VERSION; }
