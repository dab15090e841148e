// The workload that `run` and `explain` take: an operator or a model, and its inputs.
#pragma once

#include "options.h"
#include "work/trial.h"

#define OPERANDS_USAGE "OP|MODEL.onnx [NAME=]FILE..."
#define TAKES_OPERAND_OPTIONS (TAKES_DEVICE_OPTIONS | TAKES(UNTUNED) | TAKES(ATTR) | TAKES(OPSET))

wgops_status operands_read(invocation *call, workload *out_work);
