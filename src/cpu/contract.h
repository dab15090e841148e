// Contract kernels on the CPU.
#pragma once

#include "cpu/job.h"

job_planner contract_plan;
