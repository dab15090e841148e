// An ONNX model as a case, with the sizes and inputs that the command line gives.
#pragma once

#include "spec/spec.h"
#include "work/workload.h"

bool is_model(const char *path);
// Describes it as a spec with one case.
wgops_status model_load(invocation *call, const char *path, json_t **out_document);
// Reads that case, and makes up the inputs that are not given.
wgops_status model_case_read(const spec_case *entry, workload *work);
