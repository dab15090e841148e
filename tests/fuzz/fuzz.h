// Each target reads one file as wgops would. A refusal is fine; a crash, leak or hang is not.
#pragma once

#include "wgops_lab.h"

typedef void fuzz_target(wgops_device *cpu, const char *path);

fuzz_target fuzz_spec, fuzz_formula, fuzz_npy, fuzz_safetensors, fuzz_onnx, fuzz_tuning;

// Plans the graph, and runs it if that is little work.
void run_if_small(wgops_device *cpu, wgops_graph *graph, wgops_tensor *const *inputs);
