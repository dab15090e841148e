// A function of one 16-bit value has few enough results to list, and looking one up costs less
// than a polynomial does. The steps that it replaces fill the table, so the bits stay the same.
#include <stdlib.h>

#include "cpu/worker.h"

enum { KEYS = 1 << 16, NO_KEY = -1, ANY_KEY = -2 };

// A step as a function of an earlier one.
typedef struct function {
  int key;   // That step; NO_KEY if there is none, and ANY_KEY for a constant.
  int cost;  // Of the steps between them.
} function;

static function function_of(const program *program, const function *functions, int index) {
  const step *step = &program->steps.items[index];
  if (step->kind == STEP_CONSTANT) return (function){.key = ANY_KEY};
  const function fresh = {.key = step->size == 2 ? index : NO_KEY};
  if (!step->loop || step->fault || !step->uses) return fresh;
  function whole = {.key = ANY_KEY, .cost = step->cost + COST_OF_A_PASS};
  for (int k = 0; k < step->arg_count; k++) {
    const function *arg = &functions[step->args[k]];
    if (arg->key == ANY_KEY) continue;
    if (arg->key == NO_KEY || (whole.key != ANY_KEY && whole.key != arg->key)) return fresh;
    whole.key = arg->key;
    whole.cost += arg->cost / program->steps.items[step->args[k]].uses;
  }
  return whole;
}

static wgops_status fill_table(const program *program, int key, int result, char *table) {
  enum { RUN = 1024 };
  const grid grid = {.rank = 1, .rows = 1, .columns = RUN};
  void *scratch = aligned_alloc(CACHE_LINE, (size_t)worker_bytes(program, &grid));
  if (!scratch) return fail_no_memory();
  worker worker = {.program = program, .grid = &grid, .tile = {.rows = 1, .columns = RUN}};
  int size = program->steps.items[result].size;
  for (int64_t first = 0; first < KEYS; first += RUN) {
    uint16_t keys[RUN];
    for (int i = 0; i < RUN; i++) keys[i] = (uint16_t)(first + i);
    worker_start(&worker, scratch);
    worker_give(&worker, key, (view){.data = (const char *)keys, .step = sizeof *keys});
    worker_fill(&worker, result, &(target){table + first * size, 0, 1, RUN, size});
  }
  free(scratch);
  return WGOPS_OK;
}

static bool repays_a_table(const program *program, const step *step, const function *function) {
  enum { LEAST_USES_OF_AN_ENTRY = 4 };
  return function->key >= 0 && step->size <= 2 &&
         function->cost > program->simd->casts->look_up_cost &&
         kernel_points_along(program->kernel, step->axes) >= (int64_t)LEAST_USES_OF_AN_ENTRY * KEYS;
}

static void tabulate(program *program, int key, int index) {
  step *result = &program->steps.items[index];
  char *table = arena_alloc(&program->arena, (size_t)result->size * KEYS);
  program->status = table ? fill_table(program, key, index, table) : WGOPS_OUT_OF_MEMORY;
  program->steps.items[key].uses++;
  program_drop_args(program, result);
  *result = (step){.size = result->size,
                   .args = {key},
                   .arg_count = 1,
                   .uses = result->uses,
                   .axes = result->axes,
                   .loop = program->simd->casts->look_up_wide[result->size - 1],
                   .cost = program->simd->casts->look_up_cost,
                   .table = table};
}

void program_tabulate(program *program) {
  function *functions = ARENA_NEW(&program->arena, function, program->steps.count);
  if (!functions) program->status = WGOPS_OUT_OF_MEMORY;
  for (int i = 0; functions && i < program->steps.count; i++) {
    functions[i] = function_of(program, functions, i);
  }
  // A larger function comes later, and leaves its parts unused.
  for (int i = program->steps.count - 1; functions && program->status == WGOPS_OK && i >= 0; i--) {
    const step *step = &program->steps.items[i];
    if (step->uses && repays_a_table(program, step, &functions[i]))
      tabulate(program, functions[i].key, i);
  }
}
