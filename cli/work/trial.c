#include "work/trial.h"

#include <omp.h>
#include <string.h>

#include "work/check.h"
#include "work/kernels.h"

static wgops_status place(wgops_tensor *tensor, wgops_device *device, wgops_tensor **out_tensor) {
  if (wgops_tensor_device(tensor) != device) return wgops_tensor_copy(tensor, device, out_tensor);
  *out_tensor = wgops_tensor_retain(tensor);
  return WGOPS_OK;
}

static wgops_status run_plan(void *self, int copy) {
  trial *trial = self;
  const workload *work = trial->work;
  return wgops_plan_run(trial->plan, trial->inputs + (ptrdiff_t)copy * work->input_count,
                        work->input_count, trial->outputs + (ptrdiff_t)copy * work->output_count,
                        work->output_count);
}

static wgops_status tune_plan(void *self, json_t *settings) {
  trial *trial = self;
  FOR_EACH_ITEM(tunables, settings) TRY(kernel_tune(trial->plan, (int)tunables_at, tunables));
  return WGOPS_OK;
}

runner plan_runner(trial *trial) { return (runner){trial, run_plan, tune_plan}; }

typedef struct part {
  trial *trial;
  int index;
} part;

static wgops_status run_part(void *self, int copy) {
  const part *part = self;
  wgops_plan_isolate(part->trial->plan, part->index);
  wgops_status status = run_plan(part->trial, copy);
  wgops_plan_isolate(part->trial->plan, -1);
  return status;
}

static wgops_status tune_part(void *self, json_t *tunables) {
  const part *part = self;
  return kernel_tune(part->trial->plan, part->index, tunables);
}

runner part_runner(trial *trial, int index) {
  part *self = OWN(trial->work->owner, part, 1);
  *self = (part){trial, index};
  return (runner){self, run_part, tune_part};
}

wgops_status trial_open(workload *work, wgops_device *device, trial *out_trial) {
  wgops_plan **plan = own_plan(work->owner);
  *out_trial = (trial){.work = work, .device = device, .copy_count = 1};
  TRY(wgops_compile(device, work->graph, plan));
  out_trial->plan = *plan;
  out_trial->inputs = own_tensors(work->owner, work->input_count);
  out_trial->outputs = own_tensors(work->owner, work->output_count);
  for (int i = 0; i < work->input_count; i++) {
    TRY(place(work->inputs[i], device, &out_trial->inputs[i]));
  }
  TRY(run_plan(out_trial, 0));
  TRY(wgops_device_wait(device));
  out_trial->first_run_end = omp_get_wtime();
  return WGOPS_OK;
}

wgops_status trial_judge(workload *work, wgops_device *device, trial *out_trial) {
  wgops_status status = trial_open(work, device, out_trial);
  if (work->must_fail) {
    if (status == WGOPS_OK) return fail(WRONG_RESULT, "it ran, but must be refused");
    return status == WGOPS_INVALID || status == WGOPS_BAD_VALUE ? WGOPS_OK : status;
  }
  TRY(status);
  TRY(check_declarations(work, out_trial->outputs));
  return trial_check(out_trial, plan_runner(out_trial));
}

// In every float type these bytes make a large number, which no tolerance takes for a zero.
enum { POISON = 0x7B };

static wgops_status poison(wgops_tensor *output, wgops_tensor **out_host) {
  TRY(wgops_tensor_create(NULL, wgops_tensor_dtype(output), *wgops_tensor_shape(output), NULL,
                          out_host));
  size_t bytes = wgops_tensor_bytes(output);
  if (!bytes) return WGOPS_OK;
  memset(wgops_tensor_data(*out_host), POISON, bytes);
  return wgops_tensor_write(output, wgops_tensor_data(*out_host), bytes);
}

static wgops_status run_and_check(trial *trial, runner runner, wgops_tensor **actual) {
  const workload *work = trial->work;
  for (int i = 0; i < work->output_count; i++) TRY(poison(trial->outputs[i], &actual[i]));
  TRY(wgops_plan_poison(trial->plan, POISON));
  TRY(runner.run(runner.self, 0));
  bool is_known = trial->verified != NULL;
  for (int i = 0; i < work->output_count; i++) {
    TRY(wgops_tensor_read(trial->outputs[i], wgops_tensor_data(actual[i]),
                          wgops_tensor_bytes(actual[i])));
    is_known = is_known && same_bits(actual[i], trial->verified[i]);
  }
  if (is_known) return WGOPS_OK;
  if (work->is_whole_model && trial->verified) return check_alike(work, actual, trial->verified);
  if (work->is_whole_model) set_model_tolerances(work, actual);
  TRY(check_outputs(work, actual, &trial->verdict));
  if (trial->verified) return WGOPS_OK;
  trial->verified = own_tensors(work->owner, work->output_count);
  for (int i = 0; i < work->output_count; i++) trial->verified[i] = wgops_tensor_retain(actual[i]);
  return WGOPS_OK;
}

wgops_status trial_check(trial *trial, runner runner) {
  owner scratch = {0};
  wgops_status status =
      run_and_check(trial, runner, own_tensors(&scratch, trial->work->output_count));
  owner_release(&scratch);
  return status;
}

static wgops_status multiply(trial *trial, int per_copy, int count, wgops_tensor ***tensors) {
  wgops_tensor **copies = own_tensors(trial->work->owner, per_copy * count);
  for (int i = 0; i < per_copy * count; i++) {
    wgops_tensor *original = (*tensors)[i % per_copy];
    TRY(i < per_copy ? place(original, trial->device, &copies[i])
                     : wgops_tensor_copy(original, trial->device, &copies[i]));
  }
  *tensors = copies;
  return WGOPS_OK;
}

wgops_status trial_multiply(trial *trial, int count) {
  TRY(multiply(trial, trial->work->input_count, count, &trial->inputs));
  TRY(multiply(trial, trial->work->output_count, count, &trial->outputs));
  trial->copy_count = count;
  return WGOPS_OK;
}

wgops_status trial_sources(trial *trial, wgops_tensor ***out_sources) {
  const workload *work = trial->work;
  int count = work->source_count * trial->copy_count;
  wgops_tensor **sources = *out_sources = own_tensors(work->owner, count);
  wgops_tensor **input = trial->inputs;
  for (int i = 0; i < count; i++) {
    const source *source = &work->sources[i % work->source_count];
    wgops_tensor *tensor =
        i < work->source_count ? source->tensor : sources[i - work->source_count];
    TRY(place(source->is_constant ? tensor : *input++, trial->device, &sources[i]));
  }
  return WGOPS_OK;
}
