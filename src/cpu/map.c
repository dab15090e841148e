#include "cpu/map.h"

#include "core/numbers.h"
#include "cpu/access.h"
#include "cpu/estimate.h"

// Values that pass between loops should stay in the nearest cache. Without any, larger tiles only
// save overhead. Each thread gets several tiles, so that their shares come out even.
static int default_tile(const job *job, const estimate *work) {
  enum { VALUE_BYTES = 16384, TILES_PER_THREAD = 2, WIDE_ROW = 16 * BLOCK };
  const kernel *kernel = job->program.kernel;
  int64_t width = kernel->extents[kernel->rank - 1];
  bool repacks = work->broadcasts && width < WIDE_ROW;
  bool direct = !work->loops || (work->loops == 1 && !repacks && !job->program.looks_ahead);
  int64_t tile = direct ? MAX_TILE : VALUE_BYTES / max64(work->widest, 2);
  // Prefetching starts afresh with each list of rows.
  if (!direct && (work->gathers_rows || work->gathers_elements)) tile *= 2;
  // Narrow rows take several passes, and lists of them take room.
  if (direct && (width < BLOCK || work->gathers_elements)) tile = MAX_TILE / 8;
  if (job->threads == 1) return (int)tile;
  int64_t share = ceil_div(kernel_points(kernel), job->threads);
  return (int)round_up(ceil_div(share, max64(ceil_div(share, tile), TILES_PER_THREAD)), BLOCK);
}

static const char *name_of(const grid *grid, const estimate *work) {
  if (grid->transposes) return "map/transposed";
  if (work->gathers_elements) return "map/gather";
  return work->gathers_rows || grid->rank > 1 ? "map/rows" : "map/flat";
}

static void run_tiles(const part *part, int64_t first, int64_t end) {
  const job *job = part->job;
  worker *worker = part->worker;
  grid_seek(&job->grid, ALL_AXES, first, &worker->tile);
  for (int64_t number = first; number < end; number++) {
    if (number > first) worker_advance(worker, ALL_AXES);
    for (int i = 0; i < job->program.stores.count; i++) {
      tile_store(worker, &job->program.stores.items[i], job->streams);
    }
  }
}

wgops_status map_plan(const kernel *kernel, job *job) {
  estimate work;
  TRY(estimate_job(kernel, job, &work));
  if (!job->tile) job->tile = default_tile(job, &work);
  TRY(grid_plan(kernel, job->tile, &job->arena, &job->grid));
  job->executable.name = name_of(&job->grid, &work);
  job->unit_count = grid_count(&job->grid, ALL_AXES);
  job->run = run_tiles;
  return WGOPS_OK;
}
