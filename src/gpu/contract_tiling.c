// Chooses how a product falls into workgroups and threads.
#include <math.h>

#include "core/numbers.h"
#include "gpu/contract.h"

// WebGPU does not say how large a device is, so these are a large one's.
enum { CORES = 132, BUSY_THREADS = 1 << 16 };
enum { THREADS = 256, THIN = 8, BANK_QUADS = 8 };

static const int row_counts[] = {4, 16, 32, 64, 128, 0};
static const int column_counts[] = {4, 8, 16, 32, 48, 64, 96, 128, 256, 0};
static const int depths[] = {4, 8, 16, 32, 0};
static const int block_counts[] = {1, 2, 4, 0};
static const int split_counts[] = {1, 2, 4, 8, 16, 32, 64, 128, 256, 0};

static const tiling staged_tilings[] = {
    {128, 128, 16, 4, 1}, {128, 64, 16, 4, 1}, {64, 64, 16, 1, 1}, {32, 32, 16, 1, 4},
    {32, 32, 8, 1, 1},    {16, 32, 8, 1, 8},   {16, 16, 8, 1, 4},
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

// Threads go in pairs down a staged tile, and each has whole blocks.
static bool is_whole(const tiling *tiling) {
  if (tiling_is_direct(tiling)) return tiling->blocks == 1;
  return tiling->blocks < 4 || tiling->columns > QUAD;
}

static double estimated_cycles(const product *product, const tiling *tiling) {
  int64_t tiles = product->batches.extent * ceil_div(product->left.outer.extent, tiling->rows) *
                  ceil_div(product->right.outer.extent, tiling->columns);
  int step = tiling_step_depth(tiling);
  double work =
      step * (tiling->rows * tiling->columns / 100.0 + (tiling->rows + tiling->columns) / 8.0);
  return (double)ceil_div(product->depth.extent, step) *
         (300 + (double)ceil_div(tiles, CORES) * work);
}

static tiling usual_staged(const product *product) {
  tiling best = {0};
  double least = INFINITY;
  for (int i = 0; i < COUNT_OF(staged_tilings); i++) {
    tiling tiling = staged_tilings[i];
    while (tiling.depth > QUAD && !fits_device(product, &tiling)) tiling.depth /= 2;
    double cycles = estimated_cycles(product, &tiling);
    if (!fits_device(product, &tiling) || cycles >= least) continue;
    best = tiling;
    least = cycles;
  }
  return best;
}

static tiling usual_direct(const product *product) {
  int64_t blocks = product->batches.extent * ceil_div(product->left.outer.extent, QUAD) *
                   ceil_div(product->right.outer.extent, QUAD);
  int threads = THREADS * 4 / number_bytes(product);
  int64_t wanted = min64(ceil_div(product->depth.extent, QUAD), ceil_div(BUSY_THREADS, blocks));
  int splits = (int)min64(1 << floor_log2(wanted), threads / 2);
  return (tiling){QUAD, (int)min64(QUAD * threads / splits, 256), 8, 1, splits};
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
