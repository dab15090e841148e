// Cuts an iteration space into tiles. A tile's columns run along the last axis and its rows along
// one other. No tile crosses the edge of a window, so each is wholly inside it or wholly outside.
#pragma once

#include "ir/kernel.h"

enum { MAX_TILE = 1 << 16, ALL_AXES = (1 << MAX_AXES) - 1 };

typedef struct grid_axis {
  int64_t piece;  // The most of this axis that a tile takes.
  int64_t piece_count;
  const int64_t *edges;  // Of the windows, rising from above 0 to the extent.
  int edge_count;
} grid_axis;

typedef struct grid {
  int rank;
  int row_axis;  // -1 in a space of rank 1.
  bool transposes;
  bool gathers_down;      // Then the taller a tile is, the closer together its reads lie.
  int64_t rows, columns;  // Of the largest tile.
  grid_axis axes[MAX_AXES];
} grid;

typedef struct tile {
  int64_t rows, columns;
  int64_t origin[MAX_AXES];
  int edge[MAX_AXES];  // The next one on each axis.
} tile;

// Tiles have at most `elements` points.
wgops_status grid_plan(const kernel *kernel, int64_t elements, arena *arena, grid *out_grid);
// Completes a grid whose `row_axis`, `rows` and `columns` are set.
wgops_status grid_cut(const kernel *kernel, arena *arena, grid *grid);
// Near-equal pieces of at most `most`, in multiples of `step` where that allows.
int64_t even_piece(int64_t extent, int64_t most, int64_t step);

// These go along `axes` alone, in row-major order. Seeking goes to the start of the other axes.
int64_t grid_count(const grid *grid, uint32_t axes);
void grid_seek(const grid *grid, uint32_t axes, int64_t number, tile *out_tile);
// Moves on to the next tile, or from the last to the first. Returns the axes along which it moved.
uint32_t grid_advance(const grid *grid, uint32_t axes, tile *tile);
