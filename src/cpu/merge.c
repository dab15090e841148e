#include "core/numbers.h"
#include "cpu/program.h"

// The loop for `outer` with its argument `k` computed within; or NULL.
static loop *merged_loop(const program *program, const step *outer, int k, const step *inner) {
  const arithmetic_loops *loops = program->simd->arithmetic;
  // What is the same along the rows or the columns is cheaper computed once.
  int outer_axis_count = (int)max64(program->kernel->rank - 2, 0);
  if (inner->uses != 1 || (inner->axes ^ outer->axes) >> outer_axis_count) return NULL;
  bool is_float = inner->operand == WGOPS_F32;
  if (outer->kind == STEP_SELECT) {
    bool fits = k == 0 && outer->size == 4 && (is_float || inner->operand == WGOPS_I32);
    return fits && inner->prim <= PRIM_LESS_EQUAL ? loops->choose[is_float][inner->prim] : NULL;
  }
  if (outer->operand != WGOPS_F32 || !is_float || outer->prim > PRIM_MAX || inner->prim > PRIM_MAX)
    return NULL;
  if (outer->prim == PRIM_DIV)
    return k == 1 && inner->prim == PRIM_ADD ? loops->divide_by_sum : NULL;
  return loops->pair[outer->prim][inner->prim];  // The outer ones all commute.
}

static void merge(step *outer, int k, step *inner, loop *loop) {
  step merged = {.size = outer->size,
                 .args = {inner->args[0], inner->args[1]},
                 .arg_count = 2,
                 .uses = outer->uses,
                 .axes = outer->axes,
                 .loop = loop};
  for (int other = 0; other < outer->arg_count; other++) {
    if (other != k) merged.args[merged.arg_count++] = outer->args[other];
  }
  *outer = merged;
  inner->uses = 0;
}

void program_merge_steps(program *program) {
  step *steps = program->steps.items;
  for (int i = 0; i < program->steps.count; i++) {
    for (int k = 0; steps[i].operand && k < steps[i].arg_count; k++) {
      step *inner = &steps[steps[i].args[k]];
      loop *loop = merged_loop(program, &steps[i], k, inner);
      if (loop) merge(&steps[i], k, inner, loop);
    }
  }
}
