// Applying operators to values whose dtypes and shapes a test did not choose.
#pragma once

#include "support/trial.h"

typedef struct typed_value {
  wgops_value value;
  wgops_dtype dtype;
  wgops_shape shape;
} typed_value;

typedef struct operator_list {
  const wgops_op *ops;
  int count, arg_count;
} operator_list;

// Those that take `axes`, and those that take one `axis`.
extern const operator_list reduction_operators, axis_operators;
extern const operator_list unary_operators, binary_operators;

typed_value typed_input(trial *trial, wgops_tensor *tensor);
// Adds the operator, unless it does not take these arguments.
bool try_apply(trial *trial, const wgops_op *op, const typed_value *args, int count,
               typed_value *out_result);
const char *any_operator(const operator_list *list);
// Such a use runs only on the CPU.
bool needs_float64(const wgops_op *op, wgops_dtype dtype);
bool divides_integers(const wgops_op *op, wgops_dtype dtype);
