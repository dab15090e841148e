// The operator table: a row for each operator.
#pragma once

#include "ir/expr.h"

enum { NEWEST_OPSET = 26, MAX_TYPED_INPUTS = 5 };

// Sets of dtypes.
#define TYPE(NAME) (1 << WGOPS_##NAME)
enum {
  BOOLS = TYPE(BOOL),
  INDICES = TYPE(I32) | TYPE(I64),
  UNSIGNED = TYPE(U8) | TYPE(U16) | TYPE(U32) | TYPE(U64),
  INTEGERS = UNSIGNED | TYPE(I8) | TYPE(I16) | INDICES,
  FLOATS = TYPE(F16) | TYPE(BF16) | TYPE(F32) | TYPE(F64),
  NUMBERS = INTEGERS | FLOATS,
  SMALL_FLOATS = TYPE(F8E4M3FN) | TYPE(F8E4M3FNUZ) | TYPE(F8E5M2) | TYPE(F8E5M2FNUZ) | TYPE(F4E2M1),
  ANY = (1 << WGOPS_DTYPE_END) - 1,
};

struct call;

// The lists are written as in wgops_op_info.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that rows are read.
typedef struct op_row {
  const char *name;
  int first_opset;
  const char *inputs;
  // What each input may be. Where it is zero, an input has the dtype of the one before it.
  int dtypes[MAX_TYPED_INPUTS];
  // Either of these gives the first output. See call_formula().
  const char *formula;
  expr *(*lower)(struct call *call);
  int variant;                // Tells apart the rows that share a `lower`.
  const char *attrs;          // Default: none.
  const char *outputs;        // Default: "y".
  const char *runtime_input;  // See op_runtime_input().
} op_row;

// Each group ends with a zeroed row.
extern const op_row elementwise_ops[], conversion_ops[], view_ops[], joining_ops[], indexing_ops[],
    generator_ops[], reduction_ops[], normalisation_ops[], product_ops[];

wgops_status op_row_find(const char *name, const op_row **out_row);
// The operator that an unknown name could be a typing slip or a short form for; or NULL.
const char *op_likely_meant(const char *name);
wgops_op_info op_row_info(const op_row *row);
