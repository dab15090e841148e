#include "support/trial.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"

static struct target {
  const char *name;  // For a CPU, the most that it may use.
  unsigned kind;
  wgops_device *device;
} targets[] = {
    {"", ON_BEST_CPU},
#ifdef __x86_64__
    {"avx2", ON_LESSER_CPUS},
#endif
    {"portable", ON_LESSER_CPUS},
    {"GPU", ON_GPU},
    {"default limits", ON_DEFAULT_LIMITS},
    {"small buffers", ON_SMALL_BUFFERS},
};

static wgops_device *open_target(struct target *target) {
  if (target->device) return target->device;
  const char *gpu = getenv("WGOPS_TEST_GPU");
  wgops_device_options options = {.name = gpu ? gpu : "gpu", .untuned = true};
  options.default_limits = target->kind == ON_DEFAULT_LIMITS;
  if (target->kind & ON_CPUS) {
    options.name = "cpu";
    setenv("WGOPS_SIMD", target->name, true);
  }
  assert_ok(wgops_device_open(&options, &target->device));
  if (target->kind == ON_SMALL_BUFFERS) shrink_buffers(target->device);
  return target->device;
}

wgops_device *test_device(unsigned kind) {
  struct target *target = targets;
  while (target->kind != kind) target++;
  return open_target(target);
}

trial trial_begin(uint64_t seed) {
  random_seed(seed);
  trial trial = {wgops_graph_create()};
  trial_note(&trial, "seed %" PRIu64, seed);
  return trial;
}

void trial_note(trial *trial, const char *format, ...) {
  size_t length = strlen(trial->story);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(trial->story + length, sizeof trial->story - length, format, arguments);
  va_end(arguments);
}

static wgops_value note_source(trial *trial, wgops_value value, const wgops_tensor *tensor) {
  trial_note(trial, "\n  %%%d = %s %s", value.id, wgops_dtype_name(wgops_tensor_dtype(tensor)),
             wgops_shape_format(wgops_tensor_shape(tensor)).text);
  return value;
}

wgops_value trial_input(trial *trial, wgops_tensor *tensor) {
  assert_true(trial->input_count < MAX_TRIAL_TENSORS);
  char name[16];
  snprintf(name, sizeof name, "x%d", trial->input_count);
  trial->inputs[trial->input_count++] = tensor;
  wgops_value value =
      wgops_input(trial->graph, name, wgops_tensor_dtype(tensor), *wgops_tensor_shape(tensor));
  return note_source(trial, value, tensor);
}

wgops_value trial_constant(trial *trial, wgops_tensor *tensor) {
  wgops_value value = note_source(trial, wgops_constant(trial->graph, tensor), tensor);
  trial_note(trial, " constant");
  wgops_tensor_release(tensor);
  return value;
}

void trial_output(trial *trial, wgops_value value, wgops_tensor *expected) {
  assert_true(trial->output_count < MAX_TRIAL_TENSORS);
  char name[16];
  snprintf(name, sizeof name, "y%d", trial->output_count);
  trial_note(trial, "\n  %s = %%%d", name, value.id);
  wgops_output(trial->graph, name, value);
  trial->expected[trial->output_count++] = expected;
}

static void release_all(wgops_tensor *const *tensors, int count) {
  for (int i = 0; i < count; i++) wgops_tensor_release(tensors[i]);
}

static void expect_status(const trial *trial, const char *where, wgops_status status) {
  if (status == trial->status) return;
  fail_msg("%s: status %d, not %d (%s); %s", where, status, trial->status, wgops_last_error(),
           trial->story);
}

static void expect_reference(const trial *trial, const char *where, wgops_tensor *const *outputs) {
  wgops_verdict verdict;
  assert_ok(wgops_reference_check(trial->graph, trial->inputs, outputs, NULL, &verdict));
  if (!verdict.wrong) return;
  wgops_dtype dtype = wgops_tensor_dtype(outputs[verdict.output]);
  fail_msg("%s: %" PRId64 " of %" PRId64 " wrong; %s y%d[%" PRId64 "] is %.9g (%#" PRIx64
           "), not %.9g (%#" PRIx64 "); %s",
           where, verdict.wrong, verdict.checked, wgops_dtype_name(dtype), verdict.output,
           verdict.index, wgops_element_to_double(dtype, verdict.actual_bits), verdict.actual_bits,
           wgops_element_to_double(dtype, verdict.expected_bits), verdict.expected_bits,
           trial->story);
}

// A plan has no kernels to tune until it has run.
static void apply_tuning(const trial *trial, wgops_device *device, wgops_plan *plan) {
  wgops_tensor *outputs[MAX_TRIAL_TENSORS] = {0};
  assert_ok(wgops_plan_run(plan, trial->inputs, trial->input_count, outputs, trial->output_count));
  expect_status(trial, "before tuning", wgops_device_wait(device));
  release_all(outputs, trial->output_count);
  for (int i = 0; i < wgops_plan_kernel_count(plan); i++) {
    wgops_status status = wgops_plan_tune(plan, i, trial->tuning);
    if (status != WGOPS_UNSUPPORTED) assert_ok(status);
  }
}

// Outputs start poisoned. The CPU writes them in place; a GPU's are copied there and back.
static void run_on(const trial *trial, struct target *target, wgops_tensor *const *like) {
  wgops_device *device = open_target(target);
  wgops_tensor *hosts[MAX_TRIAL_TENSORS] = {0}, *outputs[MAX_TRIAL_TENSORS] = {0};
  for (int i = 0; i < trial->output_count; i++) {
    hosts[i] = guarded_tensor(wgops_tensor_dtype(like[i]), *wgops_tensor_shape(like[i]));
    if (target->kind & ON_CPUS) outputs[i] = wgops_tensor_retain(hosts[i]);
    if (!outputs[i]) assert_ok(wgops_tensor_copy(hosts[i], device, &outputs[i]));
  }
  wgops_plan *plan = NULL;
  wgops_status status =
      (trial->is_unfused ? wgops_compile_unfused : wgops_compile)(device, trial->graph, &plan);
  if (status == WGOPS_OK && trial->tuning) apply_tuning(trial, device, plan);
  if (status == WGOPS_OK) {
    status = wgops_plan_run(plan, trial->inputs, trial->input_count, outputs, trial->output_count);
  }
  if (status == WGOPS_OK) status = wgops_device_wait(device);
  const char *where = target->kind & ON_CPUS ? wgops_device_describe(device)->driver : target->name;
  expect_status(trial, where, status);
  for (int i = 0; i < trial->output_count; i++) {
    if (outputs[i] != hosts[i]) {
      assert_ok(
          wgops_tensor_read(outputs[i], wgops_tensor_data(hosts[i]), wgops_tensor_bytes(hosts[i])));
    }
    if (!guard_is_intact(hosts[i])) fail_msg("%s wrote before y%d; %s", where, i, trial->story);
  }
  expect_reference(trial, where, hosts);
  wgops_plan_release(plan);
  release_all(outputs, trial->output_count);
  release_all(hosts, trial->output_count);
}

void trial_run(const trial *trial, unsigned kinds) {
  wgops_tensor *references[MAX_TRIAL_TENSORS] = {0};
  expect_status(trial, "reference", wgops_reference_run(trial->graph, trial->inputs, references));
  if (trial->expected[0]) expect_reference(trial, "the test's own values", trial->expected);
  for (int i = 0; i < COUNT_OF(targets); i++) {
    if (targets[i].kind & kinds) run_on(trial, &targets[i], references);
  }
  release_all(references, trial->output_count);
}

void trial_end(trial *trial) {
  wgops_graph_release(trial->graph);
  release_all(trial->inputs, trial->input_count);
  release_all(trial->expected, trial->output_count);
}

void trial_finish(trial *trial, wgops_value value, wgops_tensor *expected, unsigned kinds) {
  trial_output(trial, value, expected);
  trial_run(trial, kinds);
  trial_end(trial);
}
