#include "core/tensor.h"

#include <stdlib.h>

#include "core/host_memory.h"
#include "core/pool.h"
#include "core/shape.h"
#include "core/status.h"

wgops_status tensor_without_memory(wgops_dtype dtype, const wgops_shape *shape,
                                   wgops_tensor **out_tensor) {
  if (!wgops_dtype_bits(dtype)) return fail(WGOPS_INVALID, "%d is not a dtype", (int)dtype);
  TRY(shape_validate(shape));
  wgops_tensor *tensor = malloc(sizeof *tensor);
  if (!tensor) return fail_no_memory();
  *tensor = (wgops_tensor){.references = 1, .dtype = dtype, .shape = *shape};
  tensor->count = shape_count(shape);
  *out_tensor = tensor;
  return WGOPS_OK;
}

static wgops_status give_memory(wgops_tensor *tensor, wgops_device *device) {
  if (!device) {
    tensor->buffer.capacity = tensor_bytes(tensor);
    return host_allocate(tensor_bytes(tensor), &tensor->buffer.memory);
  }
  tensor->device = device_retain(device);
  device_lock(device);
  return device_unlock(device, pool_take(device, tensor_bytes(tensor), &tensor->buffer));
}

wgops_status tensor_deliver(wgops_status status, wgops_tensor *tensor, wgops_tensor **out_tensor) {
  if (status != WGOPS_OK) wgops_tensor_release(tensor);
  *out_tensor = status == WGOPS_OK ? tensor : NULL;
  return status;
}

wgops_status wgops_tensor_create(wgops_device *device, wgops_dtype dtype, wgops_shape shape,
                                 const void *data, wgops_tensor **out_tensor) {
  REQUIRE(out_tensor);
  wgops_tensor *tensor = NULL;
  wgops_status status = tensor_without_memory(dtype, &shape, &tensor);
  if (status == WGOPS_OK) status = give_memory(tensor, device);
  if (status == WGOPS_OK && data) {
    status = wgops_tensor_write(tensor, data, wgops_tensor_bytes(tensor));
  }
  return tensor_deliver(status, tensor, out_tensor);
}

wgops_status wgops_tensor_borrow(wgops_dtype dtype, wgops_shape shape, void *data,
                                 void (*on_release)(void *owner), void *owner,
                                 wgops_tensor **out_tensor) {
  REQUIRE(out_tensor);
  wgops_tensor *tensor = NULL;
  wgops_status status = tensor_without_memory(dtype, &shape, &tensor);
  if (status != WGOPS_OK) return tensor_deliver(status, tensor, out_tensor);
  tensor->borrowed = true;
  if (tensor->count && (!data || (uintptr_t)data % (uintptr_t)dtype_bytes(dtype, 1))) {
    status = fail(WGOPS_INVALID, "borrowed memory is NULL or not aligned for %s",
                  wgops_dtype_name(dtype));
    return tensor_deliver(status, tensor, out_tensor);
  }
  tensor->buffer = (buffer){.memory = data, .capacity = tensor_bytes(tensor)};
  tensor->on_release = on_release;
  tensor->owner = owner;
  return tensor_deliver(WGOPS_OK, tensor, out_tensor);
}

wgops_tensor *wgops_tensor_retain(wgops_tensor *tensor) {
  if (tensor) atomic_fetch_add(&tensor->references, 1);
  return tensor;
}

void wgops_tensor_release(wgops_tensor *tensor) {
  if (!tensor || atomic_fetch_sub(&tensor->references, 1) > 1) return;
  if (tensor->borrowed) {
    if (tensor->on_release) tensor->on_release(tensor->owner);
  } else if (tensor->device) {
    device_lock(tensor->device);
    pool_give(tensor->device, tensor->buffer);
    device_unlock(tensor->device, WGOPS_OK);
  } else {
    free(tensor->buffer.memory);
  }
  wgops_device_release(tensor->device);
  free(tensor);
}

wgops_device *wgops_tensor_device(const wgops_tensor *tensor) {
  return tensor ? tensor->device : NULL;
}

wgops_dtype wgops_tensor_dtype(const wgops_tensor *tensor) {
  return tensor ? tensor->dtype : WGOPS_NO_DTYPE;
}

const wgops_shape *wgops_tensor_shape(const wgops_tensor *tensor) {
  return tensor ? &tensor->shape : NULL;
}

int64_t wgops_tensor_count(const wgops_tensor *tensor) { return tensor ? tensor->count : 0; }

size_t wgops_tensor_bytes(const wgops_tensor *tensor) {
  return tensor ? (size_t)tensor_bytes(tensor) : 0;
}

void *wgops_tensor_data(const wgops_tensor *tensor) {
  return tensor && device_shares_host_memory(tensor->device) ? tensor->buffer.memory : NULL;
}

static wgops_status check_transfer(const wgops_tensor *tensor, const void *data, size_t bytes) {
  if (!tensor || (bytes && !data)) return fail(WGOPS_INVALID, "the tensor or its data is NULL");
  if (bytes == wgops_tensor_bytes(tensor)) return WGOPS_OK;
  return fail(WGOPS_INVALID, "a %s tensor of shape %s has %zu bytes, not %zu",
              wgops_dtype_name(tensor->dtype), wgops_shape_format(&tensor->shape).text,
              wgops_tensor_bytes(tensor), bytes);
}

wgops_status wgops_tensor_write(wgops_tensor *tensor, const void *data, size_t bytes) {
  TRY(check_transfer(tensor, data, bytes));
  wgops_device *device = tensor->device;
  if (!device) {
    host_copy(tensor->buffer.memory, data, (int64_t)bytes);
    return WGOPS_OK;
  }
  device_lock(device);
  tensor->mirrored = !device_shares_host_memory(device) && !tensor->shared_buffer &&
                     bytes <= sizeof tensor->mirror;
  if (tensor->mirrored) host_copy(tensor->mirror, data, (int64_t)bytes);
  return device_unlock(device,
                       device->executor->write(device, &tensor->buffer, data, (int64_t)bytes));
}

wgops_status wgops_tensor_read(const wgops_tensor *tensor, void *out_data, size_t bytes) {
  TRY(check_transfer(tensor, out_data, bytes));
  wgops_device *device = tensor->device;
  wgops_status status = WGOPS_OK;
  if (device) {
    device_lock(device);
    status = device_unlock(
        device, device->executor->read(device, &tensor->buffer, out_data, (int64_t)bytes));
  } else {
    host_copy(out_data, tensor->buffer.memory, (int64_t)bytes);
  }
  // Kernels write whole bytes, so what follows the last element of a packed dtype is arbitrary.
  int64_t last_bits = tensor->count * wgops_dtype_bits(tensor->dtype) % 8;
  if (last_bits) ((uint8_t *)out_data)[bytes - 1] &= (uint8_t)((1U << last_bits) - 1);
  return status;
}

wgops_status wgops_tensor_copy(const wgops_tensor *tensor, wgops_device *device,
                               wgops_tensor **out_tensor) {
  REQUIRE(tensor);
  REQUIRE(out_tensor);
  wgops_tensor *copy = NULL;
  wgops_status status = WGOPS_OK;
  if (device_shares_host_memory(device)) {
    status = wgops_tensor_create(device, tensor->dtype, tensor->shape, NULL, &copy);
    if (status == WGOPS_OK) {
      status = wgops_tensor_read(tensor, copy->buffer.memory, wgops_tensor_bytes(copy));
    }
    return tensor_deliver(status, copy, out_tensor);
  }
  wgops_tensor *staged = NULL;
  if (!device_shares_host_memory(tensor->device)) status = wgops_tensor_copy(tensor, NULL, &staged);
  if (status == WGOPS_OK) {
    status = wgops_tensor_create(device, tensor->dtype, tensor->shape,
                                 (staged ? staged : tensor)->buffer.memory, &copy);
  }
  wgops_tensor_release(staged);
  return tensor_deliver(status, copy, out_tensor);
}

wgops_status tensor_append_to(FILE *file, const wgops_tensor *tensor) {
  wgops_tensor *fetched = NULL;
  if (!device_shares_host_memory(tensor->device)) {
    TRY(wgops_tensor_copy(tensor, NULL, &fetched));
  } else if (tensor->device) {
    TRY(wgops_device_wait(tensor->device));
  }
  if (tensor->count)
    fwrite(wgops_tensor_data(fetched ? fetched : tensor), 1, wgops_tensor_bytes(tensor), file);
  wgops_tensor_release(fetched);
  return WGOPS_OK;
}
