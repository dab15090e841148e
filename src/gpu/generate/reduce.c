// The reduce family: one pass over the row for each REDUCE, and one more to store its points.
#include "gpu/generate/rows.h"

static void emit_result(row_walk *walk, int index) {
  walk->packet.forms[index] = walk->side_by_side ? PER_LANE : PER_ROW;
  for (int lane = 0; lane < walk->abreast; lane++) {
    total_extract(walk, index, "row_total", lane);
  }
}

static void emit_pass(row_walk *walk, int index) {
  if (walk->laps > 1) ADD_TO_BODY(walk, "  start_blocks(IDENTITY_%d);\n", index);
  walk_open_laps(walk);
  phase_of_argument(walk, index);
  code total = total_of(&walk->body, index, code_of("part%d", index).text, walk->slots);
  if (walk->laps > 1) {
    ADD_TO_BODY(walk, "  add_to_blocks(%du, IDENTITY_%d, lap, %s);\n", index, index, total.text);
    total = code_of("total_of_blocks(%du)", index);
  }
  walk_close_laps(walk);
  ADD_TO_BODY(walk, "  row_total = %s.total;\n", total_pool(walk, index, total.text).text);
}

void generate_reduce(shader *shader) {
  row_walk walk = {.emit_result = emit_result};
  walk_begin(&walk, shader);
  shader->name = walk.side_by_side ? "reduce/columns"
                 : walk.laps > 1   ? "reduce/long"
                                   : "reduce/rows";
  const kernel *kernel = shader->kernel;
  phase_of_rows(&walk, -1);
  for (int i = 0; i < kernel->count; i++) {
    if (kernel->instructions[i].op.prim != PRIM_REDUCE) continue;
    emit_pass(&walk, i);
    phase_of_rows(&walk, i);
  }
  if (has_point_stores(kernel)) {
    walk_open_laps(&walk);
    phase_of_point_stores(&walk);
    walk_close_laps(&walk);
  }
  phase_of_row_stores(&walk);
  walk_end(&walk);
}
