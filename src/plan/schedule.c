#include "plan/schedule.h"

#include <string.h>

#include "core/dtype.h"
#include "core/numbers.h"
#include "core/shape.h"
#include "core/text.h"
#include "plan/fuse.h"
#include "plan/split.h"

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

// The operators whose work is in the draft, earliest first and each once.
static const char *name_operators(const draft *draft, arena *arena) {
  const char *named[MAX_INSTRUCTIONS];
  int count = 0;
  text names = {0};
  for (int i = draft->slots.count - 1; i >= 0; i--) {
    const slot *slot = draft->slots.items[i];
    primitive prim = slot->op.prim;
    if (!slot->expr || !slot->expr->origin || prim == PRIM_LOAD || prim == PRIM_CONSTANT) continue;
    int at = 0;
    while (at < count && strcmp(named[at], slot->expr->origin) != 0) at++;
    if (at < count) continue;
    text_add(&names, "%s%s", count ? " " : "", slot->expr->origin);
    named[count++] = slot->expr->origin;
  }
  const char *copy = arena_string(arena, count ? text_string(&names) : "Identity");
  text_free(&names);
  return copy;
}

static wgops_status add_steps(schedule *schedule, const draft *draft, const profile *profile,
                              arena *scratch) {
  kernel whole;
  kernel_list pieces = {0};
  TRY(draft_finish(draft, scratch, &whole));
  TRY(split_kernel(&whole, profile, &schedule->arena, &pieces));
  const char *operators = name_operators(draft, &schedule->arena);
  if (!operators) return WGOPS_OUT_OF_MEMORY;
  for (int i = 0; i < pieces.count; i++) {
    TRY(LIST_PUSH(&schedule->arena, &schedule->steps, (step){pieces.items[i], operators, NULL}));
  }
  return WGOPS_OK;
}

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

// Renumbers the instructions' buffers from expression ids to the schedule's own numbers.
static wgops_status place_values(schedule *schedule, expr_graph *graph) {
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

wgops_status schedule_build(schedule *schedule, expr_graph *graph, const profile *profile,
                            bool node_by_node) {
  schedule->output_count = graph->output_count;
  schedule->outputs = ARENA_NEW(&schedule->arena, tensor_type, graph->output_count);
  bool *scalar_inputs = ARENA_NEW(&graph->arena, bool, schedule->input_count);
  if (!schedule->outputs || !scalar_inputs) return WGOPS_OUT_OF_MEMORY;
  for (int n = 0; n < graph->output_count; n++) {
    schedule->outputs[n] = (tensor_type){graph->outputs[n]->op.dtype, graph->outputs[n]->shape};
  }
  for (int n = 0; n < schedule->input_count; n++) {
    schedule_input *input = &schedule->inputs[n];
    scalar_inputs[n] = input->is_scalar;
    if (!graph->read_inputs || !graph->read_inputs[n]) continue;
    input->elements =
        arena_copy(&schedule->arena, graph->read_inputs[n], (size_t)type_bytes(&input->type));
    if (!input->elements) return WGOPS_OUT_OF_MEMORY;
  }

  draft_list drafts = {0};
  TRY(fuse(graph, &(fuse_options){profile, scalar_inputs, node_by_node}, &drafts));
  for (int i = drafts.count - 1; i >= 0; i--) {
    TRY(add_steps(schedule, drafts.items[i], profile, &graph->arena));
  }
  return place_values(schedule, graph);
}
