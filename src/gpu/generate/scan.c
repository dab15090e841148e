// The scan family. A thread sums a stretch of the row, learns the sum of everything
// before it, and goes over the stretch again.
#include "gpu/generate/rows.h"

static void emit_result(row_walk *walk, int index) {
  shader *shader = walk->shader;
  int shares = total_shares(walk, index);
  for (int lane = 0; lane < walk->packet.lanes; lane++) {
    if (lane < shares)
      EMIT(shader, "  let sum_%d = scan_on(%du, slot, share_%d);\n", lane, index, lane);
    total_extract(walk, index, code_of("sum_%d", lane % shares).text, lane);
  }
  walk->packet.forms[index] = PER_LANE;
}

void generate_scan(shader *shader) {
  row_walk walk = {.emit_result = emit_result};
  walk_begin(&walk, shader);
  shader->name = walk.side_by_side ? "scan/columns" : "scan/rows";
  int index = 0;
  while (shader->kernel->instructions[index].op.prim != PRIM_SCAN) index++;
  phase_of_rows(&walk, -1);
  walk_open_laps(&walk);
  phase_of_argument(&walk, index);
  int stretches = walk.side_by_side ? 1 : walk.slots;
  for (int stretch = 0; stretch < stretches; stretch++) {
    code total = walk.side_by_side
                     ? total_of(&walk.body, index, code_of("part%d", index).text, walk.slots)
                     : code_of("part%d_%d", index, stretch);
    ADD_TO_BODY(&walk, "  start_stretch(%du, %s, %du, %s);\n", index, walk.laps > 1 ? "lap" : "0u",
                stretch, total_pool(&walk, index, total.text).text);
  }
  phase_of_point_stores(&walk);
  walk_close_laps(&walk);
  walk_end(&walk);
}
