// The CPU executor.
#pragma once

#include "core/device.h"

void cpu_describe(wgops_device_info *out_info);
wgops_status cpu_open(const wgops_device_options *options, wgops_device **out_device);
