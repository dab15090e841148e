// Tensors that the command line names.
#pragma once

#include "options.h"
#include "work/workload.h"

// Each word is [NAME=]FILE. A safetensors file gives all its tensors under their own names; with
// NAME, it gives the one of that name, or its only one. A source with no name is left with NULL.
wgops_status sources_load(workload *work, words files);
// Makes room for `count` more after the present ones.
void sources_reserve(workload *work, int count);
