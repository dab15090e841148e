// ONNX's test folders: model.onnx, beside test_data_set_N/ with input_N.pb and output_N.pb.
#pragma once

#include "spec/spec.h"
#include "work/workload.h"

// Describes a test folder, or a folder of them, as a spec with a case for each set of data.
wgops_status folder_load(owner *owner, const char *path, json_t **out_document);
// Reads one of those cases.
wgops_status folder_case_read(const spec_case *entry, workload *work);
