// Operators that work on each element alone.
#include "core/element.h"
#include "ops/call.h"

static expr *lower_where(call *call) {
  return EXPR(call->b, SELECT, call->in[0], call->in[1], call->in[2]);
}

static expr *lower_cast(call *call) {
  static const unsigned roundings[] = {0, CAST_E8M0_DOWN, CAST_E8M0_NEAREST};
  wgops_dtype to = call_dtype(call, "to", WGOPS_NO_DTYPE);
  unsigned mode = roundings[call_choice(call, "round_mode", "up down nearest")];
  if (!call_int(call, "saturate")) mode |= CAST_OVERFLOWS;
  return expr_cast(call->b, call->in[0], to, mode);
}

const op_row elementwise_ops[] = {
    {"Atan", 7, "input", {FLOATS}, .formula = "atan(input)"},
    {"Cast", 6, "input", {ANY}, .lower = lower_cast, .attrs = "to saturate=1 round_mode=up"},
    {"Where", 9, "condition x y", {BOOLS, ANY}, .lower = lower_where, .outputs = "output"},
    {0},
};
