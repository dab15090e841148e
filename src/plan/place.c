// Gives a buffer to each value that goes through memory. Values that never live together share one.
#include "core/numbers.h"
#include "plan/schedule.h"

// Of the idle temporaries, so that placing stays linear.
enum { MOST_CONSIDERED = 256 };

// Where the value of one expression lives.
typedef struct home {
  bool placed;
  int buffer;
  int last_step;
} home;

typedef struct placer {
  schedule *schedule;
  expr_graph *graph;
  home *homes;
  LIST(int) idle;  // Temporaries whose values are no longer needed.
} placer;

// Gives a home to a value that exists before the run or outlasts it.
static wgops_status place_lasting(placer *placer, int id) {
  schedule *schedule = placer->schedule;
  home *home = &placer->homes[id];
  int output = id - placer->graph->exprs.count;
  const expr *e = output < 0 ? placer->graph->exprs.items[id] : NULL;
  if (home->placed || (e && e->op.prim != PRIM_LOAD)) return WGOPS_OK;
  home->placed = true;
  if (!e || e->input >= 0) {
    home->buffer = e ? e->input : schedule->input_count + output;
    if (e) schedule->inputs[e->input].is_loaded = true;
    return WGOPS_OK;
  }
  home->buffer = first_temporary(schedule);
  schedule_constant constant = {.tensor = e->tensor, .bytes = dtype_bytes(e->op.dtype, e->count)};
  if (!e->tensor) constant.data = arena_copy(&schedule->arena, e->data, (size_t)constant.bytes);
  if (!constant.tensor && !constant.data) return WGOPS_OUT_OF_MEMORY;
  return LIST_PUSH(&schedule->arena, &schedule->constants, constant);
}

// Reuses the smallest idle temporary that is large enough, or else grows the largest.
static wgops_status place_temporary(placer *placer, int id) {
  schedule *schedule = placer->schedule;
  const expr *e = placer->graph->exprs.items[id];
  int64_t bytes = dtype_bytes(e->op.dtype, e->count);
  if (!placer->idle.count) {
    TRY(LIST_PUSH(&placer->graph->arena, &placer->idle, schedule->temporaries.count));
    TRY(LIST_PUSH(&schedule->arena, &schedule->temporaries, 0));
  }
  int *idle = placer->idle.items;
  int64_t *sizes = schedule->temporaries.items;
  int best = (int)max64(placer->idle.count - MOST_CONSIDERED, 0);
  for (int i = best + 1; i < placer->idle.count && sizes[idle[best]] != bytes; i++) {
    int64_t size = sizes[idle[i]];
    int64_t best_size = sizes[idle[best]];
    if (best_size < bytes ? size > best_size : size >= bytes && size < best_size) best = i;
  }
  if (sizes[idle[best]] < bytes) sizes[idle[best]] = bytes;
  placer->homes[id].placed = true;
  placer->homes[id].buffer = first_temporary(schedule) + idle[best];
  idle[best] = idle[--placer->idle.count];
  return WGOPS_OK;
}

static wgops_status place_step(placer *placer, int step) {
  kernel *kernel = &placer->schedule->steps.items[step].kernel;
  for (int i = 0; i < kernel->count; i++) {
    const instruction *move = &kernel->instructions[i];
    if (is_move(move) && !placer->homes[move->buffer].placed) {
      TRY(place_temporary(placer, move->buffer));
    }
  }
  // Only now, as a kernel cannot write a buffer that it reads.
  for (int i = 0; i < kernel->count; i++) {
    instruction *move = &kernel->instructions[i];
    if (!is_move(move)) continue;
    home *home = &placer->homes[move->buffer];
    move->buffer = home->buffer;
    int temporary = home->buffer - first_temporary(placer->schedule);
    move->is_constant = temporary < 0 && home->buffer >= first_constant(placer->schedule);
    if (temporary >= 0 && home->last_step == step) {
      home->last_step = -1;
      TRY(LIST_PUSH(&placer->graph->arena, &placer->idle, temporary));
    }
  }
  return WGOPS_OK;
}

wgops_status schedule_place_values(schedule *schedule, expr_graph *graph) {
  placer placer = {.schedule = schedule, .graph = graph};
  placer.homes = ARENA_NEW(&graph->arena, home, graph->exprs.count + graph->output_count);
  if (!placer.homes) return WGOPS_OUT_OF_MEMORY;
  for (int step = 0; step < schedule->steps.count; step++) {
    const kernel *kernel = &schedule->steps.items[step].kernel;
    for (int i = 0; i < kernel->count; i++) {
      if (!is_move(&kernel->instructions[i])) continue;
      placer.homes[kernel->instructions[i].buffer].last_step = step;
      TRY(place_lasting(&placer, kernel->instructions[i].buffer));
    }
  }
  for (int step = 0; step < schedule->steps.count; step++) TRY(place_step(&placer, step));
  return WGOPS_OK;
}
