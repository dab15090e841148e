#pragma once

#include "spec/spec.h"
#include "work/workload.h"

// Makes a case's tensors and graph, to be run on `device`.
wgops_status case_read(owner *owner, const spec_case *entry, wgops_device *device,
                       workload *out_work);
