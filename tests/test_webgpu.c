// wgops on a device, buffers and encoders that are someone else's.
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "gpu/native.h"
#include "support/trial.h"
#include "wgops_webgpu.h"

enum { GUARD = 0xa5, MOST_PORTS = 2 };

static const WGPUBufferUsage all_uses =
    WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;

static struct {
  WGPUInstance instance;
  WGPUAdapter adapter;
  WGPUDevice device;
  WGPUQueue queue;
  int errors;  // That reached its callback.
} app;
static wgops_device *device;

// ---- The app ----------------------------------------------------------------------------------

static void on_device(WGPURequestDeviceStatus status, WGPUDevice made, WGPUStringView message,
                      void *out, void *unused) {
  *(WGPUDevice *)out = made;
}

static void on_error(const WGPUDevice *from, WGPUErrorType type, WGPUStringView message, void *a,
                     void *b) {
  print_error("%.*s\n", (int)message.length, message.data);
  app.errors++;
}

static WGPUDevice request_device(const WGPULimits *limits) {
  WGPUDevice made = NULL;
  WGPUDeviceDescriptor descriptor = {.requiredLimits = limits,
                                     .uncapturedErrorCallbackInfo.callback = on_error};
  wgpuAdapterRequestDevice(
      app.adapter, &descriptor,
      (WGPURequestDeviceCallbackInfo){.callback = on_device, .userdata1 = &made});
  assert_non_null(made);
  return made;
}

static int open_app(void **state) {
  WGPUAdapter adapters[16];
  app.instance = native_instance();
  int count = native_adapters(app.instance, adapters, COUNT_OF(adapters));
  assert_true(count > 0);
  while (count > 1) wgpuAdapterRelease(adapters[--count]);
  app.adapter = adapters[0];
  app.device = request_device(NULL);
  app.queue = wgpuDeviceGetQueue(app.device);
  assert_ok(wgops_device_adopt(app.adapter, app.device, NULL, &device));
  return 0;
}

static int close_app(void **state) {
  wgops_device_release(device);
  wgpuQueueRelease(app.queue);
  wgpuDeviceRelease(app.device);
  wgpuAdapterRelease(app.adapter);
  wgpuInstanceRelease(app.instance);
  return 0;
}

static int saw_no_error(void **state) { return app.errors; }

static WGPUBuffer new_buffer(WGPUBufferUsage usage, size_t size, const void *data) {
  WGPUBuffer buffer =
      wgpuDeviceCreateBuffer(app.device, &(WGPUBufferDescriptor){.usage = usage, .size = size});
  if (data) wgpuQueueWriteBuffer(app.queue, buffer, 0, data, size);
  return buffer;
}

static WGPUCommandEncoder new_encoder(void) {
  return wgpuDeviceCreateCommandEncoder(app.device, NULL);
}

static void submit(WGPUCommandEncoder encoder) {
  WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, NULL);
  assert_int_equal(app.errors, 0);
  wgpuQueueSubmit(app.queue, 1, &commands);
  wgpuCommandBufferRelease(commands);
  wgpuCommandEncoderRelease(encoder);
}

static void on_mapped(WGPUMapAsyncStatus status, WGPUStringView message, void *a, void *b) {}

// Without wgops, so that nothing of its own is submitted on the way.
static void read_buffer(WGPUBuffer buffer, size_t size, void *out) {
  WGPUBuffer stage = new_buffer(WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst, size, NULL);
  WGPUCommandEncoder encoder = new_encoder();
  wgpuCommandEncoderCopyBufferToBuffer(encoder, buffer, 0, stage, 0, size);
  submit(encoder);
  wgpuBufferMapAsync(stage, WGPUMapMode_Read, 0, size,
                     (WGPUBufferMapCallbackInfo){.callback = on_mapped});
  native_wait(app.device, NULL);
  memcpy(out, wgpuBufferGetConstMappedRange(stage, 0, size), size);
  wgpuBufferRelease(stage);
}

// ---- Ranges between guard bytes ---------------------------------------------------------------

typedef struct range {
  wgops_tensor *tensor;
  WGPUBuffer buffer;
  size_t offset, size;
} range;

static range guarded_range(const wgops_tensor *like, bool with_elements, size_t before,
                           size_t after) {
  size_t bytes = wgops_tensor_bytes(like);
  range range = {.offset = before, .size = before + round_up(bytes, 4) + after};
  char *contents = memset(malloc(range.size), GUARD, range.size);
  if (with_elements) memcpy(contents + before, wgops_tensor_data(like), bytes);
  range.buffer = new_buffer(all_uses, range.size, contents);
  free(contents);
  assert_ok(wgops_tensor_wrap(device, wgops_tensor_dtype(like), *wgops_tensor_shape(like),
                              range.buffer, before, &range.tensor));
  return range;
}

static void release_range(range range) {
  wgops_tensor_release(range.tensor);
  wgpuBufferRelease(range.buffer);
}

static void take_elements(range range, wgops_tensor *out) {
  uint8_t *contents = malloc(range.size);
  read_buffer(range.buffer, range.size, contents);
  memcpy(wgops_tensor_data(out), contents + range.offset, wgops_tensor_bytes(out));
  size_t bits = wgops_tensor_count(out) * wgops_dtype_bits(wgops_tensor_dtype(out));
  size_t end = range.offset + bits / 8;
  for (size_t at = 0; at < range.offset; at++) assert_int_equal(contents[at], GUARD);
  for (size_t at = end; at < range.size; at++) {
    int owned = at == end ? bits % 8 : 0;
    assert_int_equal(contents[at] >> owned, GUARD >> owned);
  }
  free(contents);
}

static void check_in_ranges(const trial *trial, wgops_plan *plan, size_t before, size_t after,
                            bool recorded) {
  wgops_tensor *result = NULL, *inputs[MOST_PORTS];
  range ranges[MOST_PORTS];
  assert_ok(wgops_reference_run(trial->graph, trial->inputs, &result));
  for (int n = 0; n < trial->input_count; n++) {
    ranges[n] = guarded_range(trial->inputs[n], true, before, after);
    inputs[n] = ranges[n].tensor;
  }
  range output = guarded_range(result, false, before, after);
  if (recorded) {
    wgops_recording *recording = NULL;
    WGPUCommandEncoder encoder = new_encoder();
    assert_ok(wgops_plan_record(plan, encoder, inputs, trial->input_count, &output.tensor, 1,
                                &recording));
    submit(encoder);
    wgops_recording_release(recording);
  } else {
    assert_ok(wgops_plan_run(plan, inputs, trial->input_count, &output.tensor, 1));
  }
  take_elements(output, result);
  wgops_verdict verdict;
  assert_ok(wgops_reference_check(trial->graph, trial->inputs, &result, NULL, &verdict));
  if (verdict.wrong) fail_msg("wrong at offset %zu; %s", before, trial->story);
  for (int n = 0; n < trial->input_count; n++) release_range(ranges[n]);
  release_range(output);
  wgops_tensor_release(result);
}

static void check_at_offsets(trial *trial, wgops_value value) {
  trial_output(trial, value, NULL);
  wgops_plan *plan = NULL;
  assert_ok(wgops_compile(device, trial->graph, &plan));
  check_in_ranges(trial, plan, 0, 0, true);
  check_in_ranges(trial, plan, 256, 64, false);
  check_in_ranges(trial, plan, 260, 64, true);
  check_in_ranges(trial, plan, 12, 0, false);
  wgops_plan_release(plan);
  trial_end(trial);
}

static wgops_value ordinary(trial *trial, wgops_dtype dtype, wgops_shape shape) {
  return trial_input(trial, random_ordinary(dtype, shape));
}

static void every_dtype_keeps_to_its_range(void **state) {
  for (int i = 0; i < DTYPE_COUNT; i++) {
    trial trial = trial_begin(i);
    wgops_shape shape = WGOPS_SHAPE(i % 4 ? 2 * random_int(0, 90) + 1 : 64);
    wgops_value x = trial_input(&trial, random_tensor(all_dtypes[(i + 5) % DTYPE_COUNT], shape));
    check_at_offsets(&trial, wgops_cast(trial.graph, x, all_dtypes[i]));
  }
}

static void every_family_keeps_to_its_range(void **state) {
  const wgops_dtype dtypes[] = {WGOPS_F16, WGOPS_F32};
  for (int i = 0; i < 12; i++) {
    trial trial = trial_begin(i);
    wgops_dtype dtype = dtypes[i % 2];
    wgops_value x = ordinary(&trial, dtype, WGOPS_SHAPE(37, 71));
    const wgops_op *ops[] = {&(wgops_op){"Transpose"},
                             OP("Pad", INTS_ATTR("pads", ((int64_t[]){1, 3, 1, 1}), 4)),
                             &(wgops_op){"Softmax"}, OP("ReduceMax", INT_ATTR("axes", 0)),
                             OP("CumSum", INT_ATTR("axis", 1))};
    check_at_offsets(&trial, i / 2 < COUNT_OF(ops)
                                 ? APPLY(&trial, ops[i / 2], x)
                                 : wgops_binary(trial.graph, "MatMul", x,
                                                ordinary(&trial, dtype, WGOPS_SHAPE(71, 35))));
  }
}

static void a_range_may_span_bindings(void **state) {
  const int64_t rows = (128 << 20) / 1001 + 8;
  trial trial = trial_begin(0);
  wgops_value table = trial_input(&trial, random_bytes(WGOPS_U8, WGOPS_SHAPE(rows, 1001)));
  wgops_value ids = trial_input(&trial, VECTOR(WGOPS_I32, -1, 0, -8));
  trial_output(&trial, wgops_gather(trial.graph, table, ids, 0), NULL);
  wgops_plan *plan = NULL;
  assert_ok(wgops_compile(device, trial.graph, &plan));
  check_in_ranges(&trial, plan, 256, 0, true);
  wgops_plan_release(plan);
  trial_end(&trial);
}

static void seams_matter_only_in_buffers_that_wgops_makes(void **state) {
  wgops_device *usual = device;
  assert_ok(wgops_device_adopt(app.adapter, app.device, NULL, &device));
  shrink_buffers(device);
  const wgops_op *ops[] = {&(wgops_op){"Neg"}, OP("Softmax", INT_ATTR("axis", 0))};
  for (int i = 0; i < COUNT_OF(ops); i++) {
    trial trial = trial_begin(i);
    wgops_value x = ordinary(&trial, WGOPS_F16, WGOPS_SHAPE(191, 101));
    trial_output(&trial, APPLY(&trial, ops[i], x), NULL);
    wgops_plan *plan = NULL;
    assert_ok(wgops_compile(device, trial.graph, &plan));
    check_in_ranges(&trial, plan, 256, 64, true);
    wgops_plan_release(plan);
    trial_end(&trial);
  }
  wgops_tensor *own = NULL;
  WGPUBuffer buffer = NULL;
  uint64_t offset = 0;
  assert_ok(wgops_tensor_create(device, WGOPS_U8, WGOPS_SHAPE(SMALL_BUFFER + 1), NULL, &own));
  assert_status(wgops_tensor_buffer(own, &buffer, &offset), WGOPS_UNSUPPORTED);
  assert_non_null(strstr(wgops_last_error(), "several buffers"));
  wgops_tensor_release(own);
  wgops_device_release(device);
  device = usual;
}

// ---- Order and lifetime -----------------------------------------------------------------------

static wgops_plan *plan_of(const char *op) {
  wgops_graph *graph = wgops_graph_create();
  wgops_value a = wgops_input(graph, "a", WGOPS_NO_DTYPE, (wgops_shape){.rank = -1});
  wgops_value b = wgops_input(graph, "b", WGOPS_NO_DTYPE, (wgops_shape){.rank = -1});
  wgops_output(graph, "y", wgops_binary(graph, op, a, b));
  wgops_plan *plan = NULL;
  assert_ok(wgops_compile(device, graph, &plan));
  wgops_graph_release(graph);
  return plan;
}

static wgops_tensor *ints_on(wgops_device *where, int32_t a, int32_t b) {
  wgops_tensor *tensor = NULL;
  assert_ok(wgops_tensor_create(where, WGOPS_I32, WGOPS_SHAPE(2), (int32_t[]){a, b}, &tensor));
  return tensor;
}

static wgops_tensor *ints_in(WGPUBuffer buffer, uint64_t offset) {
  wgops_tensor *tensor = NULL;
  assert_ok(wgops_tensor_wrap(device, WGOPS_I32, WGOPS_SHAPE(2), buffer, offset, &tensor));
  return tensor;
}

static void release_all(wgops_tensor **tensors, int count) {
  for (int i = 0; i < count; i++) wgops_tensor_release(tensors[i]);
}

// More tensors than the pool holds, so that whatever is in it is overwritten or destroyed.
static void churn_the_pool(void) {
  wgops_tensor *tensors[600];
  for (int i = 0; i < COUNT_OF(tensors); i++) {
    assert_ok(
        wgops_tensor_create(device, WGOPS_I32, WGOPS_SHAPE(10, 10), (int[100]){0}, &tensors[i]));
  }
  for (int i = 0; i < COUNT_OF(tensors); i++) {
    wgops_tensor_release(tensors[i]);
    tensors[i] = ints_on(device, 0, 0);
  }
  release_all(tensors, COUNT_OF(tensors));
}

static void recordings_outlive_their_plan_and_tensors(void **state) {
  trial trial = trial_begin(0);
  wgops_value x = ordinary(&trial, WGOPS_I32, WGOPS_SHAPE(10, 10));
  wgops_value scale = wgops_input(trial.graph, "scale", WGOPS_I32, WGOPS_SHAPE(1));
  wgops_value weights = trial_constant(&trial, random_ordinary(WGOPS_I32, WGOPS_SHAPE(10, 10)));
  x = wgops_binary(trial.graph, "MatMul", wgops_binary(trial.graph, "Mul", x, scale), weights);
  trial_output(&trial, wgops_binary(trial.graph, "MatMul", x, weights), NULL);
  wgops_plan *plan = NULL;
  assert_ok(wgops_compile(device, trial.graph, &plan));

  WGPUCommandEncoder encoder = new_encoder();
  wgops_recording *recordings[2];
  wgops_tensor *expected[2] = {0};
  WGPUBuffer copies[2];
  for (int i = 0; i < 2; i++) {
    wgops_tensor *inputs[] = {trial.inputs[0], VECTOR(WGOPS_I32, i + 2)}, *output = NULL;
    assert_ok(wgops_reference_run(trial.graph, inputs, &expected[i]));
    assert_ok(wgops_plan_record(plan, encoder, inputs, 2, &output, 1, &recordings[i]));
    WGPUBuffer lent = NULL;
    uint64_t offset = 1;
    assert_ok(wgops_tensor_buffer(output, &lent, &offset));
    copies[i] = new_buffer(all_uses, 400, NULL);
    wgpuCommandEncoderCopyBufferToBuffer(encoder, lent, offset, copies[i], 0, 400);
    release_all((wgops_tensor *[]){inputs[1], output}, 2);
  }
  wgops_plan_release(plan);
  trial_end(&trial);
  churn_the_pool();
  submit(encoder);
  for (int i = 0; i < 2; i++) {
    wgops_recording_release(recordings[i]);
    int32_t actual[100];
    read_buffer(copies[i], sizeof actual, actual);
    assert_memory_equal(actual, wgops_tensor_data(expected[i]), sizeof actual);
    wgpuBufferRelease(copies[i]);
  }
  release_all(expected, 2);
}

static void a_fault_is_reported_after_the_submit(void **state) {
  wgops_plan *plan = plan_of("Div");
  wgops_tensor *tensors[] = {ints_on(device, 6, 7), ints_on(device, 2, 0), NULL};
  wgops_recording *recording = NULL;
  WGPUCommandEncoder encoder = new_encoder();
  assert_ok(wgops_plan_record(plan, encoder, tensors, 2, &tensors[2], 1, &recording));
  assert_ok(wgops_device_wait(device));
  submit(encoder);
  wgops_recording_release(recording);
  assert_status(wgops_device_wait(device), WGOPS_BAD_VALUE);
  assert_ok(wgops_device_wait(device));
  release_all(tensors, 3);
  wgops_plan_release(plan);
}

static void a_shape_that_the_app_writes_is_seen(void **state) {
  wgops_plan *plan = plan_of("Reshape");
  wgops_tensor *tensors[] = {ints_on(device, 6, 7), ints_on(device, 1, 2), NULL, NULL};
  assert_ok(wgops_plan_run(plan, tensors, 2, &tensors[2], 1));
  WGPUBuffer lent = NULL;
  uint64_t offset = 0;
  assert_ok(wgops_tensor_buffer(tensors[1], &lent, &offset));
  wgpuQueueWriteBuffer(app.queue, lent, offset, (int32_t[]){2, 1}, 8);
  assert_ok(wgops_plan_run(plan, tensors, 2, &tensors[3], 1));
  assert_int_equal(wgops_tensor_shape(tensors[3])->dims[0], 2);
  release_all(tensors, 4);
  wgops_plan_release(plan);
}

static void what_is_the_apps_stays_usable(void **state) {
  WGPUBuffer buffer = new_buffer(all_uses, 16, (int32_t[]){1, 2, 3, 4});
  wgops_device *guest = NULL;
  wgops_tensor *tensor = NULL;
  int32_t values[4];
  assert_ok(wgops_device_adopt(app.adapter, app.device, NULL, &guest));
  assert_int_equal(wgops_device_describe(guest)->max_tensor_bytes, 256 << 20);
  assert_ok(wgops_tensor_wrap(guest, WGOPS_I32, WGOPS_SHAPE(2), buffer, 4, &tensor));
  wgops_device_release(guest);
  assert_ok(wgops_tensor_read(tensor, values, 8));
  assert_memory_equal(values, ((int32_t[]){2, 3}), 8);
  assert_ok(wgops_tensor_write(tensor, (int32_t[]){8, 9}, 8));
  wgops_tensor_release(tensor);
  read_buffer(buffer, sizeof values, values);
  assert_memory_equal(values, ((int32_t[]){1, 8, 9, 4}), sizeof values);
  wgpuBufferRelease(buffer);
}

// ---- Misuse -----------------------------------------------------------------------------------

#define assert_refused(call, words)                                             \
  do {                                                                          \
    assert_int_not_equal(call, WGOPS_OK);                                       \
    if (!strstr(wgops_last_error(), words)) fail_msg("%s", wgops_last_error()); \
  } while (0)

static void bad_ranges_are_refused(void **state) {
  WGPUBuffer uniform = new_buffer(WGPUBufferUsage_Uniform, 64, NULL);
  WGPUBuffer storage = new_buffer(WGPUBufferUsage_Storage, 64, NULL);
  WGPUBuffer full = new_buffer(all_uses, 6, NULL);
  wgops_shape five = WGOPS_SHAPE(5);
  wgops_tensor *tensor = NULL;
  char bytes[8] = {0};
  assert_refused(wgops_tensor_wrap(device, WGOPS_U8, five, uniform, 0, &tensor), "Storage");
  assert_refused(wgops_tensor_wrap(device, WGOPS_U8, five, storage, 2, &tensor), "multiple of 4");
  assert_refused(wgops_tensor_wrap(device, WGOPS_U8, five, storage, 60, &tensor), "do not fit");
  assert_refused(wgops_tensor_wrap(device, WGOPS_U8, five, storage, -4, &tensor), "do not fit");
  assert_refused(wgops_tensor_wrap(device, WGOPS_U8, five, full, 0, &tensor), "do not fit");
  assert_refused(wgops_tensor_wrap(device, WGOPS_U8, five, NULL, 0, &tensor), "NULL");
  assert_refused(wgops_tensor_wrap(NULL, WGOPS_U8, five, storage, 0, &tensor), "adopt");
  assert_refused(wgops_tensor_wrap(test_device(ON_GPU), WGOPS_U8, five, storage, 0, &tensor),
                 "adopt");
  tensor = ints_in(storage, 0);
  assert_refused(wgops_tensor_read(tensor, bytes, 8), "CopySrc");
  assert_refused(wgops_tensor_write(tensor, bytes, 8), "CopyDst");
  wgops_tensor_release(tensor);
  assert_ok(wgops_tensor_wrap(device, WGOPS_U8, WGOPS_SHAPE(3), full, 0, &tensor));
  assert_refused(wgops_tensor_write(tensor, bytes, 3), "whole words");
  wgops_tensor_release(tensor);
  wgpuBufferRelease(uniform);
  wgpuBufferRelease(storage);
  wgpuBufferRelease(full);
}

// Takes over the tensors. The encoder must come through unharmed.
static void expect_refusal(const char *op, wgops_tensor *a, wgops_tensor *b, wgops_tensor *given,
                           const char *words, bool also_when_run) {
  wgops_plan *plan = plan_of(op);
  wgops_tensor *tensors[] = {a, b, given};
  wgops_recording *recording = NULL;
  WGPUCommandEncoder encoder = new_encoder();
  assert_refused(wgops_plan_record(plan, encoder, tensors, 2, &tensors[2], 1, &recording), words);
  assert_null(recording);
  assert_ptr_equal(tensors[2], given);
  submit(encoder);
  if (also_when_run) assert_refused(wgops_plan_run(plan, tensors, 2, &tensors[2], 1), words);
  assert_ok(wgops_device_wait(device));
  release_all(tensors, 3);
  wgops_plan_release(plan);
}

static void bad_runs_are_refused(void **state) {
  WGPUBuffer buffer = new_buffer(all_uses, 1024, NULL);
  expect_refusal("Add", ints_in(buffer, 0), ints_on(NULL, 1, 2), ints_in(buffer, 512),
                 "shares its WGPUBuffer", true);
  expect_refusal("Reshape", ints_in(buffer, 0), ints_on(device, 1, 2), NULL, "host tensor", false);

  wgops_tensor *ours = ints_on(device, 1, 2);
  WGPUBuffer lent = NULL;
  assert_ok(wgops_tensor_buffer(ours, &lent, &(uint64_t){0}));
  expect_refusal("Add", ours, ints_on(NULL, 1, 2), ints_in(lent, 0), "shares its WGPUBuffer", true);

  wgops_tensor *doomed = ints_in(buffer, 0);
  wgpuBufferDestroy(buffer);
  assert_refused(wgops_tensor_read(doomed, (int32_t[2]){0}, 8), "destroyed");
  assert_refused(wgops_tensor_write(doomed, (int32_t[2]){0}, 8), "destroyed");
  expect_refusal("Add", doomed, ints_on(NULL, 1, 2), NULL, "destroyed", true);
  wgpuBufferRelease(buffer);

  WGPUDevice other = request_device(NULL);
  buffer = wgpuDeviceCreateBuffer(other, &(WGPUBufferDescriptor){.usage = all_uses, .size = 8});
  expect_refusal("Add", ints_in(buffer, 0), ints_on(NULL, 1, 2), NULL, "Device", true);
  wgpuBufferRelease(buffer);
  wgpuDeviceRelease(other);
}

static void a_finished_encoder_is_refused(void **state) {
  wgops_plan *plan = plan_of("Add");
  wgops_tensor *tensors[] = {ints_on(device, 6, 7), ints_on(device, 2, 0), NULL};
  wgops_recording *recording = NULL;
  WGPUCommandEncoder encoder = new_encoder();
  wgpuCommandEncoderAddRef(encoder);
  submit(encoder);
  assert_status(wgops_plan_record(plan, encoder, tensors, 2, &tensors[2], 1, &recording),
                WGOPS_INVALID);
  assert_null(tensors[2]);
  wgpuCommandEncoderRelease(encoder);
  release_all(tensors, 2);
  wgops_plan_release(plan);
}

static void a_device_below_the_default_limits_is_refused(void **state) {
  WGPULimits limits = {0};
  wgpuDeviceGetLimits(app.device, &limits);
  limits.maxComputeWorkgroupsPerDimension = 100;
  WGPUDevice weak = request_device(&limits);
  wgops_device *guest = NULL;
  assert_refused(wgops_device_adopt(app.adapter, weak, NULL, &guest), "limits");
  wgpuDeviceRelease(weak);
}

#define APP_TEST(test) cmocka_unit_test_teardown(test, saw_no_error)

int main(void) {
  const struct CMUnitTest tests[] = {
      APP_TEST(every_dtype_keeps_to_its_range),
      APP_TEST(every_family_keeps_to_its_range),
      APP_TEST(a_range_may_span_bindings),
      APP_TEST(seams_matter_only_in_buffers_that_wgops_makes),
      APP_TEST(recordings_outlive_their_plan_and_tensors),
      APP_TEST(a_fault_is_reported_after_the_submit),
      APP_TEST(a_shape_that_the_app_writes_is_seen),
      APP_TEST(what_is_the_apps_stays_usable),
      APP_TEST(bad_ranges_are_refused),
      APP_TEST(bad_runs_are_refused),
      APP_TEST(a_finished_encoder_is_refused),
      APP_TEST(a_device_below_the_default_limits_is_refused),
  };
  return cmocka_run_group_tests(tests, open_app, close_app);
}
