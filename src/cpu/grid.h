// Cuts an iteration space into tiles. A tile's columns run along the last axis and its rows along
// one other. No tile crosses the edge of a window, so each is wholly inside it or wholly outside.
#pragma once

#include "ir/kernel.h"

enum { MAX_TILE = 1 << 16 };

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
  int64_t rows, columns;  // Of the largest tile.
  int64_t tile_count;
  grid_axis axes[MAX_AXES];
} grid;

typedef struct tile {
  int64_t rows, columns;
  int64_t origin[MAX_AXES];
  int edge[MAX_AXES];  // The next one on each axis.
} tile;

// Tiles have at most `elements` points.
wgops_status grid_plan(const kernel *kernel, int64_t elements, arena *arena, grid *out_grid);

// Tiles are numbered in row-major order.
void grid_seek(const grid *grid, int64_t number, tile *out_tile);
// Moves on to the next tile, and returns a bit for each axis along which it moved.
uint32_t grid_advance(const grid *grid, tile *tile);
