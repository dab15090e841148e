// Chooses how a product falls into workgroups and threads.
#include <math.h>

#include "core/numbers.h"
#include "gpu/generate/contract.h"

// WebGPU does not say how large a device is, so these are a large one's.
enum { CORES = 132, BUSY_THREADS = 1 << 17, WARP = 32, BANK_QUADS = 8 };

enum {
  THIN = 8,  // With no more rows or columns than this, staging the operands gains nothing.
  SHALLOW = 128,
  DIRECT_THREADS = 256,
  MOST_DIRECT_TEAM = 64,
  FINISHING_DEPTH = 16,  // Each split adds about the cost of this much depth to a tile.
};

static const int row_counts[] = {4, 16, 32, 64, 128, 0};
static const int column_counts[] = {4, 8, 16, 24, 32, 48, 64, 96, 128, 256, 0};
static const int depths[] = {4, 8, 16, 32, 0};
static const int block_counts[] = {1, 2, 4, 0};
static const int split_counts[] = {1, 2, 4, 8, 16, 32, 64, 128, 256, 0};

// Nanoseconds for each unit of a tile's depth on an H200: when the tile has a core to itself, and
// when it is one of many. Widths that are multiples of three suit many transformers.
static const struct candidate {
  tiling tiling;
  double alone, among_many;
} candidates[] = {
    {{128, 128, 16, 4, 1}, 96, 96}, {{128, 64, 16, 2, 1}, 55, 52}, {{64, 96, 16, 2, 2}, 40, 42},
    {{64, 64, 16, 2, 1}, 33, 27},   {{64, 64, 16, 2, 2}, 28, 31},  {{64, 48, 8, 2, 4}, 23, 26},
    {{64, 32, 16, 1, 1}, 24, 17},   {{32, 48, 8, 1, 4}, 15, 16},   {{32, 32, 16, 1, 1}, 21, 9.3},
    {{32, 32, 16, 1, 2}, 12, 11},   {{32, 32, 8, 2, 8}, 9.2, 9.8}, {{32, 24, 8, 1, 8}, 8.1, 8.4},
    {{16, 32, 8, 1, 8}, 6.4, 6.4},  {{16, 16, 8, 1, 8}, 5, 4},
};

bool tiling_is_direct(const tiling *tiling) { return tiling->rows == QUAD; }

int tiling_team_size(const tiling *tiling) {
  return tiling->rows * tiling->columns / (QUAD * QUAD * tiling->blocks);
}

int tiling_step_depth(const tiling *tiling) { return tiling->depth * tiling->splits; }

// The padding sends threads that stage neighbouring depths to different banks.
int tiling_pitch(const tiling *tiling) {
  return (int)(round_up((tiling->rows + tiling->columns) / QUAD, BANK_QUADS) +
               ceil_div(BANK_QUADS, tiling_step_depth(tiling) / QUAD) % BANK_QUADS);
}

static int number_bytes(const product *product) {
  return wgops_dtype_bits(product->shader->kernel->instructions[product->dot].op.dtype) / 8;
}

static bool fits_device(const product *product, const tiling *tiling) {
  const gpu_target *target = product->shader->target;
  int threads = tiling_team_size(tiling) * tiling->splits;
  int quads = (tiling->splits > 1 ? threads : 1) * (product->left.outer.count ? QUAD : 1);
  if (!tiling_is_direct(tiling)) quads += tiling_pitch(tiling) * tiling_step_depth(tiling);
  return threads <= target->max_workgroup_size &&
         quads * QUAD * number_bytes(product) <= target->max_workgroup_bytes;
}

// Whether the blocks divide evenly among the threads.
static bool is_whole(const tiling *tiling) {
  if (tiling_is_direct(tiling)) return tiling->blocks == 1;
  return tiling->blocks < 4 || tiling->columns > QUAD;
}

static double estimated_time(const product *product, const struct candidate *candidate) {
  const tiling *tiling = &candidate->tiling;
  int64_t tiles = product->batches.extent * ceil_div(product->left.outer.extent, tiling->rows) *
                  ceil_div(product->right.outer.extent, tiling->columns);
  int64_t depth = round_up(product->depth.extent, tiling_step_depth(tiling)) +
                  (int64_t)FINISHING_DEPTH * tiling->splits;
  int64_t turns = ceil_div(tiles, CORES);
  return (double)depth *
         fmax(candidate->alone, turns > 1 ? (double)turns * candidate->among_many : 0);
}

static tiling usual_staged(const product *product) {
  tiling best = {0};
  double least = INFINITY;
  // Unaligned stores are slow, and only other workgroups on the same core can hide them.
  bool is_mostly_stores = product->right.outer.extent % 2 && product->depth.extent <= SHALLOW;
  for (int i = 0; i < COUNT_OF(candidates); i++) {
    tiling tiling = candidates[i].tiling;
    if (!fits_device(product, &tiling)) tiling.depth /= 2;
    bool fits_registers = tiling.blocks == 1 || (number_bytes(product) <= 4 && !is_mostly_stores);
    double time = estimated_time(product, &candidates[i]);
    if (!fits_device(product, &tiling) || !fits_registers || time >= least) continue;
    best = tiling;
    least = time;
  }
  return best;
}

// Splits the depth until the device is busy, and keeps each read of a warp to long runs.
static tiling usual_direct(const product *product) {
  int64_t down = ceil_div(product->left.outer.extent, QUAD);
  int64_t blocks = product->batches.extent * down * ceil_div(product->right.outer.extent, QUAD);
  bool along_depth = larger_operand(product)->along_depth;
  int64_t wanted = max64(BUSY_THREADS / blocks, along_depth ? WARP : 1);
  int64_t useful = ceil_div(product->depth.extent, QUAD - 1);  // A quarter of them may idle.
  int64_t most = along_depth ? DIRECT_THREADS : DIRECT_THREADS / 2;
  tiling tiling = {.rows = QUAD, .blocks = 1};
  tiling.splits = 1 << floor_log2(min64(min64(wanted, useful), most));
  int least_team = along_depth ? 1 : blocks / 8 < CORES ? 4 : 8;
  tiling.columns =
      QUAD * (int)clamp64(DIRECT_THREADS / tiling.splits, least_team, MOST_DIRECT_TEAM);
  while (!fits_device(product, &tiling)) tiling.splits /= 2;
  tiling.depth = product->depth.extent > QUAD * tiling.splits ? 2 * QUAD : QUAD;
  return tiling;
}

tiling choose_tiling(const product *product) {
  shader *shader = product->shader;
  bool is_thin = min64(product->left.outer.extent, product->right.outer.extent) <= THIN;
  tiling usual = is_thin ? usual_direct(product) : usual_staged(product);
  tiling chosen = {.rows = shader_knob(shader, WGOPS_TILE_M, row_counts, usual.rows)};
  if (tiling_is_direct(&chosen) != is_thin) {
    usual = is_thin ? usual_staged(product) : usual_direct(product);
  }
  chosen.columns = shader_knob(shader, WGOPS_TILE_N, column_counts, usual.columns);
  chosen.depth = shader_knob(shader, WGOPS_TILE_K, depths, usual.depth);
  chosen.blocks = shader_knob(shader, WGOPS_VECTORS_PER_THREAD, block_counts, usual.blocks);
  chosen.splits = shader_knob(shader, WGOPS_ROW_THREADS, split_counts, usual.splits);
  if (!is_whole(&chosen) || !fits_device(product, &chosen)) {
    shader_fail(shader,
                fail(WGOPS_UNSUPPORTED, "tiles of %d x %d x %d do not fit the device's workgroups",
                     chosen.rows, chosen.columns, tiling_step_depth(&chosen)));
  }
  return chosen;
}
