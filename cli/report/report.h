// The results of a run over cases: a table as they come, then a summary, files and the exit status.
#pragma once

#include "options.h"
#include "report/result.h"

typedef struct report {
  invocation *call;
  json_t *document, *cases;
  int name_width;
  bool device_failed;
} report;

report report_begin(invocation *call, wgops_device *device, int name_width);
// Starts a case's result, for the caller to add to. `op` may be NULL.
json_t *report_add(report *report, const char *path, const char *name, const char *op);
// Records how the case ended, with the last error if it failed, and prints it.
void report_settle(report *report, json_t *result, wgops_status status);
wgops_status report_end(report *report);

// Writes {"format": 1, KEY: list} if --json asks for it.
wgops_status report_save_list(invocation *call, const char *key, json_t *list);
