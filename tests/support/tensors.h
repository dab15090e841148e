// Host tensors that show any access outside them.
#pragma once

#include "wgops_lab.h"

// Borrowed memory that ends at a page which cannot be touched. It and the guard bytes before it
// hold a pattern that no test expects.
wgops_tensor *guarded_tensor(wgops_dtype dtype, wgops_shape shape);
bool guard_is_intact(const wgops_tensor *tensor);

wgops_tensor *tensor_of(wgops_dtype dtype, wgops_shape shape, const double *values);
#define TENSOR(dtype, shape, ...) tensor_of(dtype, shape, (const double[]){__VA_ARGS__})
#define VECTOR(dtype, ...) \
  TENSOR(dtype, WGOPS_SHAPE(sizeof((double[]){__VA_ARGS__}) / sizeof(double)), __VA_ARGS__)
#define SCALAR(dtype, value) TENSOR(dtype, (wgops_shape){0}, value)
