#include "commands/commands.h"
#include "commands/suite.h"
#include "timing/measure.h"

static wgops_status bench_case(const spec_case *entry, trial *trial, json_t *result) {
  measurement measurement;
  TRY(measurement_begin(entry, trial, result, &measurement));
  TRY(measurement_enter_kernel(&measurement, false));
  return measurement_finish(&measurement);
}

static wgops_status bench(invocation *call) { return suite_run(call, false, bench_case); }

const command bench_command = {
    .name = "bench",
    .operands = "SPEC|MODEL.onnx...",
    .summary = "Check each case of the specs, and time it against the hardware's ceiling",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = TAKES_DEVICE_OPTIONS | TAKES(UNTUNED) | TAKES_CASE_OPTIONS | TAKES(COLD) |
               TAKES(WALL) | TAKES(CALLS) | TAKES(JSON) | TAKES(HTML),
    .run = bench,
};
