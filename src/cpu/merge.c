#include "core/numbers.h"
#include "cpu/program.h"

enum { MAX_PATTERN_STEPS = 8 };

// How a fusion's pattern lies over a program.
typedef struct match {
  const program *program;
  const fusion *fusion;
  int steps[MAX_PATTERN_STEPS], step_count;  // Its root is the first.
  int operands[MAX_OPERANDS];                // Steps, or -1.
} match;

// Centring a value that is held anyway costs each user no more than reading the result would.
static bool is_worth_repeating(const program *program, const step *step) {
  return step->prim == PRIM_SUB && program->steps.items[step->args[0]].uses > 1 &&
         program->steps.items[step->args[1]].axes != step->axes;
}

static bool does_the_same(const match *match, const pattern *pattern, const step *step) {
  if (pattern->prim == PRIM_CAST)
    return step->loop == match->program->simd->casts->direct[pattern->from][pattern->to];
  if (!step->operand || step->prim != pattern->prim) return false;
  if (step->prim == PRIM_EXP && !(step->mode & ROUGH)) return false;
  return step->prim == PRIM_SELECT ? step->size == tile_element_size(match->fusion->dtype)
                                   : step->operand == match->fusion->dtype;
}

static bool can_join(const match *match, const pattern *pattern, const step *step) {
  if (!does_the_same(match, pattern, step)) return false;
  if (!match->step_count) return step->uses > 0;
  // What is the same along the rows or the columns is cheaper computed once.
  int outer_axis_count = (int)max64(match->program->kernel->rank - 2, 0);
  uint32_t root_axes = match->program->steps.items[match->steps[0]].axes;
  return (step->uses == 1 || is_worth_repeating(match->program, step)) &&
         !((step->axes ^ root_axes) >> outer_axis_count);
}

// Extends the match, or returns false and leaves it as it was.
static bool fit(match *match, const pattern *pattern, int index) {
  if (!pattern->args[0]) {
    int *operand = &match->operands[pattern->operand];
    if (*operand < 0) *operand = index;
    return *operand == index;
  }
  const step *step = &match->program->steps.items[index];
  if (!can_join(match, pattern, step)) return false;
  bool commutes = step->prim == PRIM_ADD || step->prim == PRIM_MUL || step->prim == PRIM_MIN ||
                  step->prim == PRIM_MAX;
  for (int swap = 0; swap <= commutes; swap++) {
    struct match trial = *match;
    trial.steps[trial.step_count++] = index;
    int k = 0;
    while (k < step->arg_count && fit(&trial, pattern->args[k], step->args[k ^ swap])) k++;
    if (k < step->arg_count) continue;
    *match = trial;
    return true;
  }
  return false;
}

static void drop_args(step *steps, const step *user) {
  for (int k = 0; k < user->arg_count; k++) {
    step *arg = &steps[user->args[k]];
    if (--arg->uses == 0) drop_args(steps, arg);
  }
}

static void merge(step *steps, const match *match) {
  step *root = &steps[match->steps[0]];
  step merged = {
      .size = root->size, .uses = root->uses, .axes = root->axes, .loop = match->fusion->loop};
  for (int i = 0; i < match->step_count; i++) merged.cost += steps[match->steps[i]].cost;
  for (int k = 0; k < MAX_OPERANDS && match->operands[k] >= 0; k++) {
    merged.args[merged.arg_count++] = match->operands[k];
    steps[match->operands[k]].uses++;
  }
  drop_args(steps, root);
  *root = merged;
}

void program_merge_steps(program *program) {
  for (const fusion *fusion = program->simd->fusions; fusion->pattern; fusion++) {
    for (int i = 0; i < program->steps.count; i++) {
      match match = {program, fusion, .operands = {-1, -1, -1, -1, -1}};
      if (fit(&match, fusion->pattern, i)) merge(program->steps.items, &match);
    }
  }
}
