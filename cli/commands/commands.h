#pragma once

#include <limits.h>

#include "options.h"

extern const command devices_command, ops_command, run_command, explain_command, export_command,
    test_command, bench_command, tune_command, compare_command;
