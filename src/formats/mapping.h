// Files mapped into memory, and tensors that live in them.
#pragma once

#include "core/tensor.h"

// Gives the whole file as a host tensor of bytes. Writes to it do not reach the file.
wgops_status file_map(const char *path, wgops_tensor **out_file);

// Makes a host tensor of `bytes` little-endian bytes at `data`. Where they are aligned and lie in
// `file`, it keeps the file mapped instead of copying them.
wgops_status tensor_from_file(wgops_tensor *file, const void *data, int64_t bytes,
                              wgops_dtype dtype, const wgops_shape *shape,
                              wgops_tensor **out_tensor);
