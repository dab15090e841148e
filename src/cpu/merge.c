#include "core/numbers.h"
#include "cpu/program.h"

enum { MAX_PATTERN_STEPS = 16 };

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
  if (!step->operand || step->prim != pattern->prim) return false;
  if (step->prim == PRIM_EXP && !(step->mode & ROUGH)) return false;
  return step->prim == PRIM_SELECT ? step->size == tile_element_size(match->fusion->dtype)
                                   : step->operand == match->fusion->dtype;
}

static bool is_cast(const match *match, const step *step, wgops_dtype from, wgops_dtype to) {
  return step->loop == match->program->simd->casts->direct[from][to];
}

// What is the same along the rows or the columns is cheaper computed once.
static bool varies_with_root(const match *match, const step *step) {
  if (!match->step_count) return true;
  int outer_axis_count = (int)max64(match->program->kernel->rank - 2, 0);
  return !((step->axes ^ match->program->steps.items[match->steps[0]].axes) >> outer_axis_count);
}

static bool can_join(const match *match, const pattern *pattern, const step *step) {
  return does_the_same(match, pattern, step) && varies_with_root(match, step) &&
         (!match->step_count || step->uses == 1 || is_worth_repeating(match->program, step));
}

// Widening is cheap enough to repeat, whatever else uses the result.
static bool fit_operand(match *match, int number, int index) {
  const fusion *fusion = match->fusion;
  if (number < fusion->form.casts) {
    const step *cast = &match->program->steps.items[index];
    if (!is_cast(match, cast, fusion->form.from, fusion->dtype) || !varies_with_root(match, cast))
      return false;
    match->steps[match->step_count++] = index;
    index = cast->args[0];
  }
  if (match->operands[number] < 0) match->operands[number] = index;
  return match->operands[number] == index;
}

// Extends the match, or returns false and spoils it.
static bool fit(match *match, const pattern *pattern, int index) {
  if (!pattern->args[0]) return fit_operand(match, pattern->operand, index);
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

// Whether one REDUCE takes the step, along the rows of tiles, and is the form's.
static bool is_folded(const program *program, const form *form, int index) {
  int count = 0;
  bool is_alike = false;
  for (int i = index + 1; i < program->steps.count; i++) {
    const step *user = &program->steps.items[i];
    if (user->kind != STEP_COMBINED || !user->arg_count || user->args[0] != index) continue;
    const operation *op = &user->source->op;
    is_alike = op->prim == PRIM_REDUCE && op->immediate == form->fold && op->dtype == form->folded;
    count++;
  }
  return is_alike && count == 1 &&
         program->kernel->roles[program->kernel->rank - 1] == AXIS_REDUCED;
}

static bool fit_form(match *match, int index) {
  const fusion *fusion = match->fusion;
  const step *root = &match->program->steps.items[index];
  if (!root->uses) return false;
  if (fusion->form.folded && !is_folded(match->program, &fusion->form, index)) return false;
  if (!fusion->form.to) return fit(match, fusion->pattern, index);
  match->steps[match->step_count++] = index;
  return is_cast(match, root, fusion->dtype, fusion->form.to) &&
         fit(match, fusion->pattern, root->args[0]);
}

static void merge(program *program, const match *match) {
  step *steps = program->steps.items, *root = &steps[match->steps[0]];
  step merged = {.size = root->size,
                 .uses = root->uses,
                 .axes = root->axes,
                 .loop = match->fusion->loop,
                 .folds = match->fusion->form.folded};
  for (int i = 0; i < match->step_count; i++) merged.cost += steps[match->steps[i]].cost;
  for (int k = 0; k < MAX_OPERANDS && match->operands[k] >= 0; k++) {
    merged.args[merged.arg_count++] = match->operands[k];
    steps[match->operands[k]].uses++;
  }
  program_drop_args(program, root);
  *root = merged;
}

void program_merge_steps(program *program) {
  for (const fusion *fusion = program->simd->fusions; fusion->pattern; fusion++) {
    for (int i = 0; i < program->steps.count; i++) {
      match match = {program, fusion, .operands = {-1, -1, -1, -1, -1}};
      if (fit_form(&match, i)) merge(program, &match);
    }
  }
}
