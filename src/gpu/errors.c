// wgpu-native aborts on an error that no scope catches, and on submitting what an error spoiled.
#include "core/numbers.h"
#include "gpu/runtime.h"

static const WGPUErrorFilter filters[] = {WGPUErrorFilter_OutOfMemory, WGPUErrorFilter_Validation};

typedef struct caught {
  wgops_status status, if_invalid;
} caught;

static void on_scope_popped(WGPUPopErrorScopeStatus popped, WGPUErrorType type,
                            WGPUStringView message, void *context, void *unused) {
  (void)popped, (void)unused;
  caught *caught = context;
  if (type == WGPUErrorType_OutOfMemory) {
    caught->status = fail(WGOPS_OUT_OF_MEMORY, "the GPU is out of memory");
  } else if (type != WGPUErrorType_NoError) {
    caught->status = fail(caught->if_invalid, "%.*s", (int)message.length, message.data);
  }
}

void errors_watch(gpu *gpu) {
  for (int i = 0; i < COUNT_OF(filters); i++) wgpuDevicePushErrorScope(gpu->device, filters[i]);
}

wgops_status errors_collect(gpu *gpu, wgops_status if_invalid) {
  caught caught = {WGOPS_OK, if_invalid};
  for (int i = 0; i < COUNT_OF(filters); i++) {
    wgpuDevicePopErrorScope(
        gpu->device, (WGPUPopErrorScopeCallbackInfo){.mode = WGPUCallbackMode_AllowSpontaneous,
                                                     .callback = on_scope_popped,
                                                     .userdata1 = &caught});
  }
  TRY(errors_if_lost(gpu));
  return caught.status;
}

wgops_status errors_if_lost(const gpu *gpu) {
  return *gpu->loss ? fail(WGOPS_DEVICE_FAILED, "the GPU was lost: %s", gpu->loss) : WGOPS_OK;
}

// Faults are static texts, so a device meets only a few.
void errors_expect_fault(gpu *gpu, const char *fault) {
  int at = 0;
  while (at < MOST_FAULTS - 1 && gpu->faults[at] && gpu->faults[at] != fault) at++;
  gpu->faults[at] = fault;
}

wgops_status errors_if_faulted(const gpu *gpu, uint32_t code) {
  if (!code) return WGOPS_OK;
  int at = 0;
  while (at < MOST_FAULTS - 1 && gpu->faults[at + 1] && fault_code(gpu->faults[at]) != code) at++;
  return fail(WGOPS_BAD_VALUE, "%s", gpu->faults[at]);
}
