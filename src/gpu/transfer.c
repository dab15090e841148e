// Uploads and downloads. Large ones go in pieces through a few staging buffers that are kept, so
// that the host copies one piece while the bus carries another.
#include <string.h>

#include "core/host_memory.h"
#include "core/numbers.h"
#include "gpu/runtime.h"

enum {
  SMALL_WRITE = 1 << 18,
  SMALLEST_STAGE = 1 << 16,
  PIECE = 16 << 20,
  FAULT_ROOM = 8,  // A download's stage starts with the fault word.
};

// Waking from a sleep on the driver's fence takes up to 0.2 ms, so waits spin until that is little.
static const double longest_spin = 0.05;

static void on_mapped(WGPUMapAsyncStatus status, WGPUStringView message, void *context,
                      void *unused) {
  (void)message, (void)unused;
  ((stage *)context)->state = status == WGPUMapAsyncStatus_Success ? STAGE_MAPPED : STAGE_UNMAPPED;
}

static void start_mapping(gpu *gpu, stage *stage, WGPUMapMode mode) {
  stage->state = STAGE_PENDING;
  stage->submission = gpu->latest_submission;
  wgpuBufferMapAsync(
      stage->handle, mode, 0, (size_t)stage->capacity,
      (WGPUBufferMapCallbackInfo){
          .mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_mapped, .userdata1 = stage});
}

static wgops_status finish_mapping(gpu *gpu, stage *stage) {
  double until = wall_clock() + longest_spin;
  bool may_spin = gpu->base.info.kind == WGOPS_DEVICE_GPU;
  while (stage->state == STAGE_PENDING && !*gpu->loss) {
    if (may_spin && wall_clock() < until) {
      native_poll(gpu->device);
    } else {
      native_wait(gpu->device, stage->submission ? &stage->submission : NULL);
    }
  }
  TRY(errors_if_lost(gpu));
  if (stage->state == STAGE_MAPPED) return WGOPS_OK;
  return fail(WGOPS_DEVICE_FAILED, "the GPU would not map a staging buffer");
}

static void unmap(stage *stage) {
  if (stage->state != STAGE_UNMAPPED) wgpuBufferUnmap(stage->handle);
  stage->state = STAGE_UNMAPPED;
}

void stage_free(stage *stage) {
  unmap(stage);
  if (stage->handle) wgpuBufferRelease(stage->handle);
  *stage = (struct stage){0};
}

static wgops_status reserve(gpu *gpu, stage *stage, WGPUBufferUsage usage, int64_t bytes) {
  if (stage->capacity >= bytes) return WGOPS_OK;
  stage_free(stage);
  int64_t capacity =
      min64((int64_t)1 << ceil_log2(max64(bytes, SMALLEST_STAGE)), PIECE + FAULT_ROOM);
  TRY(create_buffer(gpu, usage, capacity, &stage->handle));
  stage->capacity = capacity;
  return WGOPS_OK;
}

// Copies between the bytes of `memory` from `at` on and those of a stage from `staged` on.
static void encode_copy(gpu *gpu, WGPUMapMode mode, const gpu_memory *memory, int64_t at,
                        const stage *stage, int64_t staged, int64_t bytes) {
  for (int64_t done = 0, length = 0; done < bytes; done += length) {
    location ends[] = {locate_byte(gpu, memory, at + done), {stage->handle, staged + done, 0}};
    length = round_up(min64(bytes - done, ends[0].room), WORD);
    location from = ends[mode == WGPUMapMode_Write], to = ends[mode != WGPUMapMode_Write];
    wgpuCommandEncoderCopyBufferToBuffer(batch_encoder(gpu), from.handle, (uint64_t)from.offset,
                                         to.handle, (uint64_t)to.offset, (uint64_t)length);
  }
}

static wgops_status write_piece(gpu *gpu, stage *stage, const gpu_memory *to, int64_t at,
                                const char *data, int64_t bytes) {
  TRY(reserve(gpu, stage, WGPUBufferUsage_MapWrite | WGPUBufferUsage_CopySrc, bytes));
  if (stage->state == STAGE_UNMAPPED) start_mapping(gpu, stage, WGPUMapMode_Write);
  TRY(finish_mapping(gpu, stage));
  host_copy(wgpuBufferGetMappedRange(stage->handle, 0, (size_t)stage->capacity), data + at, bytes);
  unmap(stage);
  encode_copy(gpu, WGPUMapMode_Write, to, at, stage, 0, bytes);
  TRY(batch_submit(gpu));
  start_mapping(gpu, stage, WGPUMapMode_Write);
  return WGOPS_OK;
}

static wgops_status write_through_queue(gpu *gpu, gpu_memory *memory, const void *data,
                                        int64_t bytes) {
  // The queue writes ahead of the next submit, and so ahead of the whole present batch.
  TRY(submit_uses_of(gpu, memory));
  memory->last_batch = gpu->batch.number;
  if (!gpu->batch.encoder) batch_encoder(gpu);
  size_t whole = (size_t)(bytes - bytes % WORD);
  uint32_t rest = 0;
  errors_watch(gpu);
  if (whole)
    wgpuQueueWriteBuffer(gpu->queue, memory->handle, (uint64_t)memory->offset, data, whole);
  if (bytes % WORD) {
    memcpy(&rest, (const char *)data + whole, (size_t)bytes - whole);
    wgpuQueueWriteBuffer(gpu->queue, memory->handle, whole, &rest, sizeof rest);
  }
  TRY(errors_collect(gpu, WGOPS_DEVICE_FAILED));
  return gpu_end_run(&gpu->base);
}

wgops_status gpu_write(wgops_device *device, const buffer *to, const void *data, int64_t bytes) {
  gpu *gpu = gpu_of(device);
  gpu_memory *memory = memory_of(to);
  TRY(check_copyable(gpu, memory, WGPUBufferUsage_CopyDst, "CopyDst"));
  if (memory->bits % 32) {
    return fail(WGOPS_UNSUPPORTED,
                "WebGPU writes whole words, and this wrapped tensor ends within one; "
                "fill it with the Identity operator");
  }
  if (bytes <= SMALL_WRITE && !memory->rest) return write_through_queue(gpu, memory, data, bytes);
  for (int64_t at = 0; at < bytes; at += PIECE) {
    stage *stage = &gpu->uploads[gpu->batch.number % STAGE_COUNT];
    TRY(write_piece(gpu, stage, memory, at, data, min64(PIECE, bytes - at)));
  }
  return WGOPS_OK;
}

static wgops_status request_piece(gpu *gpu, const buffer *from, int64_t piece, int64_t total) {
  stage *stage = &gpu->downloads[piece % STAGE_COUNT];
  int64_t bytes = min64(PIECE, total - piece * PIECE);
  unmap(stage);
  TRY(reserve(gpu, stage, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst, FAULT_ROOM + bytes));
  encode_copy(gpu, WGPUMapMode_Read, memory_of(from), piece * PIECE, stage, FAULT_ROOM,
              max64(bytes, 1));
  if (!piece && gpu->may_have_faulted) {
    const gpu_memory *faults = memory_of(&gpu->fault_buffer);
    encode_copy(gpu, WGPUMapMode_Read, faults, 0, stage, 0, WORD);
    wgpuCommandEncoderClearBuffer(batch_encoder(gpu), faults->handle, 0, WORD);
  }
  TRY(batch_submit(gpu));
  start_mapping(gpu, stage, WGPUMapMode_Read);
  return WGOPS_OK;
}

wgops_status gpu_read(wgops_device *device, const buffer *from, void *out_data, int64_t bytes) {
  gpu *gpu = gpu_of(device);
  if (gpu->recording) {
    return fail(WGOPS_INVALID,
                "in a recording, an input that decides a shape must be a host tensor");
  }
  TRY(check_copyable(gpu, memory_of(from), WGPUBufferUsage_CopySrc, "CopySrc"));
  gpu->may_have_faulted |= gpu->may_fault_unseen;
  int64_t pieces = max64(ceil_div(bytes, PIECE), 1);
  uint32_t fault = 0;
  for (int64_t piece = 0, requested = 0; piece < pieces; piece++) {
    while (requested < min64(pieces, piece + STAGE_COUNT)) {
      TRY(request_piece(gpu, from, requested++, bytes));
    }
    stage *stage = &gpu->downloads[piece % STAGE_COUNT];
    TRY(finish_mapping(gpu, stage));
    const char *mapped = wgpuBufferGetConstMappedRange(stage->handle, 0, (size_t)stage->capacity);
    if (!piece && gpu->may_have_faulted) memcpy(&fault, mapped, sizeof fault);
    int64_t at = piece * PIECE;
    if (bytes) host_copy((char *)out_data + at, mapped + FAULT_ROOM, min64(PIECE, bytes - at));
  }
  gpu->may_have_faulted = false;
  gpu->batch.backlog = 0;
  return errors_if_faulted(gpu, fault);
}

// Reading back a word is the one wait that every WebGPU implementation has.
wgops_status gpu_wait(wgops_device *device) {
  uint32_t word = 0;
  return gpu_read(device, &gpu_of(device)->fault_buffer, &word, sizeof word);
}
