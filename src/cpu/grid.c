#include "cpu/grid.h"

#include <stdlib.h>

#include "core/numbers.h"
#include "cpu/simd.h"

// The axis along which a load is compact, if its elements are far apart along the last; or -1.
static int transposed_axis(const kernel *kernel, const element_access *access) {
  enum { NEAR = 2 };
  int last = kernel->rank - 1;
  if (llabs(access->strides[last]) < NEAR) return -1;
  for (int axis = last - 1; axis >= 0; axis--) {
    if (llabs(access->strides[axis]) == 1) return axis;
  }
  for (int t = 0; t < access->term_count; t++) {
    uint32_t axes = kernel->instructions[access->terms[t].position].axes & ~(1U << last);
    if (access->terms[t].stride == 1 && axes) return floor_log2(axes);
  }
  return -1;
}

static void choose_row_axis(const kernel *kernel, grid *grid) {
  for (int i = 0; i < kernel->count; i++) {
    const instruction *instruction = &kernel->instructions[i];
    if (instruction->op.prim != PRIM_LOAD) continue;
    grid->row_axis = transposed_axis(kernel, instruction->access);
    grid->transposes = grid->row_axis >= 0;
    grid->gathers_down = grid->transposes && instruction->access->term_count;
    if (grid->transposes) return;
  }
  const int64_t *extents = kernel->extents;
  int last = kernel->rank - 1, best = last - 1;
  // Rows with gaps between them cost little if they are long.
  int64_t worth_a_tile = extents[last] < BLOCK ? 128 : 1024;
  for (int axis = best - 1; axis >= 0 && extents[best] * extents[last] < worth_a_tile; axis--) {
    if (extents[axis] > extents[best]) best = axis;
  }
  grid->row_axis = best;
}

// The nearest edge past `at`.
static int64_t next_edge(const kernel *kernel, int axis, int64_t at) {
  int64_t edge = kernel->extents[axis];
  for (int i = 0; i < kernel->count; i++) {
    primitive prim = kernel->instructions[i].op.prim;
    if (prim != PRIM_LOAD && prim != PRIM_INSIDE) continue;
    const element_access *access = kernel->instructions[i].access;
    if (access->begin[axis] > at) edge = min64(edge, access->begin[axis]);
    if (access->end[axis] > at) edge = min64(edge, access->end[axis]);
  }
  return edge;
}

static wgops_status cut_axis(const kernel *kernel, int axis, arena *arena, grid_axis *cuts) {
  LIST(int64_t) edges = {0};
  for (int64_t at = 0; at < kernel->extents[axis]; at = edges.items[edges.count - 1]) {
    int64_t edge = next_edge(kernel, axis, at);
    TRY(LIST_PUSH(arena, &edges, edge));
    cuts->piece_count += ceil_div(edge - at, cuts->piece);
  }
  cuts->edges = edges.items;
  cuts->edge_count = edges.count;
  return WGOPS_OK;
}

int64_t even_piece(int64_t extent, int64_t most, int64_t step) {
  return min64(round_up(ceil_div(extent, ceil_div(extent, most)), step), min64(most, extent));
}

wgops_status grid_cut(const kernel *kernel, arena *arena, grid *grid) {
  grid->rank = kernel->rank;
  for (int axis = 0; axis < grid->rank; axis++) {
    int64_t piece = axis == grid->row_axis ? grid->rows : 1;
    grid->axes[axis] = (grid_axis){.piece = axis == grid->rank - 1 ? grid->columns : piece};
    TRY(cut_axis(kernel, axis, arena, &grid->axes[axis]));
  }
  return WGOPS_OK;
}

wgops_status grid_plan(const kernel *kernel, int64_t elements, arena *arena, grid *out_grid) {
  enum { GATHERED_COLUMNS = 16, GATHERED_ROWS = 128 };
  grid grid = {0};
  choose_row_axis(kernel, &grid);
  // Such a tile is written a column at a time, so all of it must stay in the nearest cache.
  if (grid.gathers_down) elements = min64(elements, (int64_t)GATHERED_ROWS * GATHERED_COLUMNS);
  int last = kernel->rank - 1;
  int64_t height = grid.row_axis < 0 ? 1 : kernel->extents[grid.row_axis];
  int64_t side = (int64_t)1 << floor_log2(elements) / 2;
  if (grid.gathers_down) side = max64(side, elements / GATHERED_COLUMNS);
  int64_t most_columns = grid.transposes ? elements / min64(height, side) : elements;
  grid.columns = even_piece(kernel->extents[last], most_columns, BLOCK);
  grid.rows = even_piece(height, elements / grid.columns, grid.transposes ? 16 : 1);
  *out_grid = grid;
  return grid_cut(kernel, arena, out_grid);
}

int64_t grid_count(const grid *grid, uint32_t axes) {
  int64_t count = 1;
  for (int axis = 0; axis < grid->rank; axis++) {
    if (axes >> axis & 1) count *= grid->axes[axis].piece_count;
  }
  return count;
}

static int64_t length_along(const grid *grid, const tile *tile, int axis) {
  const grid_axis *cuts = &grid->axes[axis];
  return min64(cuts->piece, cuts->edges[tile->edge[axis]] - tile->origin[axis]);
}

static void measure(const grid *grid, tile *tile) {
  tile->rows = grid->row_axis < 0 ? 1 : length_along(grid, tile, grid->row_axis);
  tile->columns = length_along(grid, tile, grid->rank - 1);
}

void grid_seek(const grid *grid, uint32_t axes, int64_t number, tile *out_tile) {
  for (int axis = grid->rank - 1; axis >= 0; axis--) {
    const grid_axis *cuts = &grid->axes[axis];
    int64_t count = axes >> axis & 1 ? cuts->piece_count : 1;
    int64_t pieces = number % count, start = 0;
    number /= count;
    int edge = 0;
    while (start + pieces * cuts->piece >= cuts->edges[edge]) {
      pieces -= ceil_div(cuts->edges[edge] - start, cuts->piece);
      start = cuts->edges[edge++];
    }
    out_tile->origin[axis] = start + pieces * cuts->piece;
    out_tile->edge[axis] = edge;
  }
  measure(grid, out_tile);
}

uint32_t grid_advance(const grid *grid, uint32_t axes, tile *tile) {
  uint32_t moved = 0;
  for (int axis = grid->rank - 1; axis >= 0; axis--) {
    const grid_axis *cuts = &grid->axes[axis];
    if (cuts->piece_count == 1 || !(axes >> axis & 1)) continue;
    moved |= 1U << axis;
    tile->origin[axis] += length_along(grid, tile, axis);
    if (tile->origin[axis] < cuts->edges[tile->edge[axis]]) break;
    if (++tile->edge[axis] < cuts->edge_count) break;
    tile->origin[axis] = tile->edge[axis] = 0;
  }
  measure(grid, tile);
  return moved;
}
