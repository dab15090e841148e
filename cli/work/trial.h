// A workload on a device: its plan, its resident tensors, and whether its outputs are right.
#pragma once

#include "work/runner.h"
#include "work/workload.h"

typedef struct trial {
  workload *work;
  wgops_device *device;
  wgops_plan *plan;
  int copy_count;
  wgops_tensor **inputs, **outputs;  // All of one copy, then all of the next.
  wgops_tensor **verified;           // Outputs that passed a check, on the host; or NULL.
  wgops_verdict verdict;             // Of that check.
  double first_run_end;              // By omp_get_wtime().
} trial;

// Compiles the workload and runs it once. The workload's owner owns the trial.
wgops_status trial_open(workload *work, wgops_device *device, trial *out_trial);
// Opens a trial and checks it. A workload that must fail passes by failing, and leaves no
// `verified`.
wgops_status trial_judge(workload *work, wgops_device *device, trial *out_trial);

// Poisons the outputs, runs `runner` and checks every element. May return WRONG_RESULT.
wgops_status trial_check(trial *trial, runner runner);

// Copies the tensors until there are `count` of each.
wgops_status trial_multiply(trial *trial, int count);
// Gives every copy's sources on the device, constants included.
wgops_status trial_sources(trial *trial, wgops_tensor ***out_sources);

// Runs the plan. Its settings are a list with the tunables of each kernel.
runner plan_runner(trial *trial);
// Runs one of the plan's kernels alone. Its settings are that kernel's tunables.
runner part_runner(trial *trial, int index);
// Runs each node through wgops_call(), into new tensors.
wgops_status calls_runner(trial *trial, runner *out_runner);
