// A WebGPU program fills a buffer in a compute pass of its own. In the same encoder, wgops then
// turns those scores into probabilities, in another of the program's buffers.
#include <stdio.h>
#include <stdlib.h>

#include "wgops_webgpu.h"

enum { COUNT = 5 };

static const char scoring_shader[] =
    "@group(0) @binding(0) var<storage, read_write> scores: array<f32>;\n"
    "@compute @workgroup_size(5) fn main(@builtin(local_invocation_index) i: u32) {\n"
    "  scores[i] = log(f32(i + 2u));\n"
    "}\n";

static void check(wgops_status status) {
  if (status == WGOPS_OK) return;
  fprintf(stderr, "%s\n", wgops_last_error());
  exit(1);
}

// ---- The program's own WebGPU ----

static void on_adapter(WGPURequestAdapterStatus status, WGPUAdapter adapter, WGPUStringView message,
                       void *out_adapter, void *unused) {
  (void)status, (void)message, (void)unused;
  *(WGPUAdapter *)out_adapter = adapter;
}

static void on_device(WGPURequestDeviceStatus status, WGPUDevice device, WGPUStringView message,
                      void *out_device, void *unused) {
  (void)status, (void)message, (void)unused;
  *(WGPUDevice *)out_device = device;
}

// wgpu-native answers these requests before it returns.
static WGPUDevice open_gpu(WGPUInstance instance, WGPUAdapter *out_adapter) {
  WGPUDevice gpu = NULL;
  wgpuInstanceRequestAdapter(
      instance, NULL,
      (WGPURequestAdapterCallbackInfo){.callback = on_adapter, .userdata1 = out_adapter});
  if (!*out_adapter) return NULL;
  wgpuAdapterRequestDevice(
      *out_adapter, NULL,
      (WGPURequestDeviceCallbackInfo){.callback = on_device, .userdata1 = &gpu});
  return gpu;
}

static void encode_scoring(WGPUDevice gpu, WGPUCommandEncoder encoder, WGPUBuffer scores) {
  WGPUShaderSourceWGSL source = {.chain.sType = WGPUSType_ShaderSourceWGSL,
                                 .code = {scoring_shader, WGPU_STRLEN}};
  WGPUShaderModule module = wgpuDeviceCreateShaderModule(
      gpu, &(WGPUShaderModuleDescriptor){.nextInChain = &source.chain});
  WGPUComputePipeline pipeline = wgpuDeviceCreateComputePipeline(
      gpu, &(WGPUComputePipelineDescriptor){
               .compute = {.module = module, .entryPoint = {"main", WGPU_STRLEN}}});
  WGPUBindGroupLayout layout = wgpuComputePipelineGetBindGroupLayout(pipeline, 0);
  WGPUBindGroupEntry entry = {.buffer = scores, .size = WGPU_WHOLE_SIZE};
  WGPUBindGroup group = wgpuDeviceCreateBindGroup(
      gpu, &(WGPUBindGroupDescriptor){.layout = layout, .entryCount = 1, .entries = &entry});
  WGPUComputePassEncoder pass = wgpuCommandEncoderBeginComputePass(encoder, NULL);
  wgpuComputePassEncoderSetPipeline(pass, pipeline);
  wgpuComputePassEncoderSetBindGroup(pass, 0, group, 0, NULL);
  wgpuComputePassEncoderDispatchWorkgroups(pass, 1, 1, 1);
  wgpuComputePassEncoderEnd(pass);
  wgpuComputePassEncoderRelease(pass);
  wgpuBindGroupRelease(group);
  wgpuBindGroupLayoutRelease(layout);
  wgpuComputePipelineRelease(pipeline);
  wgpuShaderModuleRelease(module);
}

static void submit(WGPUDevice gpu, WGPUCommandEncoder encoder) {
  WGPUQueue queue = wgpuDeviceGetQueue(gpu);
  WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, NULL);
  wgpuQueueSubmit(queue, 1, &commands);
  wgpuCommandBufferRelease(commands);
  wgpuCommandEncoderRelease(encoder);
  wgpuQueueRelease(queue);
}

// ---- wgops beside it ----

static void draw_frame(WGPUAdapter adapter, WGPUDevice gpu, WGPUBuffer scores, WGPUBuffer chances) {
  wgops_device *device = NULL;
  wgops_tensor *x = NULL, *y = NULL;
  check(wgops_device_adopt(adapter, gpu, NULL, &device));
  check(wgops_tensor_wrap(device, WGOPS_F32, WGOPS_SHAPE(COUNT), scores, 0, &x));
  check(wgops_tensor_wrap(device, WGOPS_F32, WGOPS_SHAPE(COUNT), chances, 0, &y));

  wgops_graph *graph = wgops_graph_create();
  wgops_value input = wgops_input(graph, "scores", WGOPS_F32, WGOPS_SHAPE(COUNT));
  wgops_output(graph, "chances", wgops_unary(graph, "Softmax", input));
  wgops_plan *plan = NULL;
  check(wgops_compile(device, graph, &plan));

  wgops_recording *recording = NULL;
  WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(gpu, NULL);
  encode_scoring(gpu, encoder, scores);
  check(wgops_plan_record(plan, encoder, &x, 1, &y, 1, &recording));
  submit(gpu, encoder);
  wgops_recording_release(recording);

  float result[COUNT];
  check(wgops_tensor_read(y, result, sizeof result));
  for (int i = 0; i < COUNT; i++) printf("%.2f%c", result[i], i < COUNT - 1 ? ' ' : '\n');

  wgops_plan_release(plan);
  wgops_graph_release(graph);
  wgops_tensor_release(y);
  wgops_tensor_release(x);
  wgops_device_release(device);
}

int main(void) {
  WGPUInstance instance = wgpuCreateInstance(NULL);
  WGPUAdapter adapter = NULL;
  WGPUDevice gpu = open_gpu(instance, &adapter);
  if (!gpu) {
    fputs("there is no WebGPU device\n", stderr);
    return 1;
  }
  WGPUBufferDescriptor floats = {.usage = WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc,
                                 .size = COUNT * sizeof(float)};
  WGPUBuffer scores = wgpuDeviceCreateBuffer(gpu, &floats);
  WGPUBuffer chances = wgpuDeviceCreateBuffer(gpu, &floats);
  draw_frame(adapter, gpu, scores, chances);
  wgpuBufferRelease(chances);
  wgpuBufferRelease(scores);
  wgpuDeviceRelease(gpu);
  wgpuAdapterRelease(adapter);
  wgpuInstanceRelease(instance);
  return 0;
}
