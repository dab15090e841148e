// Self-contained HTML pages. Both do nothing when `path` is NULL.
#pragma once

#include "common.h"

// Takes the JSON of `bench` or `tune`.
wgops_status page_save_results(const char *path, const json_t *results);
// Takes the JSON of `compare`.
wgops_status page_save_comparison(const char *path, const json_t *comparison);
