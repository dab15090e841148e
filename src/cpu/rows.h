// Reduce and scan kernels on the CPU.
#pragma once

#include "cpu/job.h"

job_planner rows_plan;
