#include "commands/commands.h"
#include "commands/suite.h"

static wgops_status test(invocation *call) { return suite_run(call, false, NULL); }

const command test_command = {
    .name = "test",
    .operands = "SPEC|MODEL.onnx|ONNX_TEST_FOLDER...",
    .summary = "Check each case of the specs, models or ONNX test folders, without timing it",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = TAKES_DEVICE_OPTIONS | TAKES(UNTUNED) | TAKES_CASE_OPTIONS | TAKES(JSON),
    .run = test,
};
