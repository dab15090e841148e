#include "cpu/map.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "cpu/access.h"
#include "cpu/team.h"

static const int tile_choices[] = {512, 1024, 2048, 4096, 8192, 16384, MAX_TILE, 0};

// The work in a kernel, as far as choosing tiles and threads needs it.
typedef struct estimate {
  double computing, moving;  // Nanoseconds on one core, from its caches.
  int64_t bytes_read, bytes_written;
  int widest;  // The largest element that a loop makes at every point, in bytes.
  int loops;   // How many do.
  bool gathers_rows, gathers_elements, broadcasts;
} estimate;

static int64_t points_along(const kernel *kernel, uint32_t axes) {
  int64_t points = 1;
  for (int axis = 0; axis < kernel->rank; axis++) {
    if (axes >> axis & 1) points *= kernel->extents[axis];
  }
  return points;
}

// Loads of one buffer probably overlap, so only the first counts.
static bool is_first_load(const kernel *kernel, int index) {
  for (int i = 0; i < index; i++) {
    const instruction *earlier = &kernel->instructions[i];
    if (earlier->op.prim == PRIM_LOAD && earlier->buffer == kernel->instructions[index].buffer)
      return false;
  }
  return true;
}

static bool loops_everywhere(const program *program, const step *step) {
  if (!step->loop || !step->uses ||
      points_along(program->kernel, step->axes) < kernel_points(program->kernel))
    return false;
  if (step->kind != STEP_SELECT) return true;
  const struct step *condition = &program->steps.items[step->args[0]];
  return condition->kind != STEP_INSIDE && condition->axes >> (program->kernel->rank - 1);
}

static estimate estimate_work(const program *program) {
  const kernel *kernel = program->kernel;
  int64_t points = kernel_points(kernel);
  int last = kernel->rank - 1;
  estimate work = {.widest = 1};
  for (int i = 0; i < kernel->count; i++) {
    const instruction *instruction = &kernel->instructions[i];
    int64_t count = points_along(kernel, instruction->axes);
    work.computing += 0.02 * primitives[instruction->op.prim].cost * (double)count;
    if (instruction->op.prim != PRIM_LOAD) continue;
    if (is_first_load(kernel, i)) work.bytes_read += dtype_bytes(instruction->op.dtype, count);
    const element_access *access = instruction->access;
    bool in_rows = access->strides[last] == 1;
    if (access->term_count) *(in_rows ? &work.gathers_rows : &work.gathers_elements) = true;
    if (!in_rows && instruction->axes >> last) work.moving += 0.3 * (double)count;
  }
  for (int i = 0; i < program->stores.count; i++) {
    work.bytes_written += points * program->stores.items[i].bits / 8;
  }
  for (int i = 0; i < program->steps.count; i++) {
    const step *step = &program->steps.items[i];
    if (!loops_everywhere(program, step)) continue;
    work.loops++;
    for (int k = 0; k < step->arg_count; k++) {
      uint32_t axes = program->steps.items[step->args[k]].axes;
      work.broadcasts |= axes && axes != step->axes;
    }
    work.widest = (int)max64(work.widest, step->size);
  }
  work.moving += 0.01 * (double)(work.bytes_read + work.bytes_written) +
                 (double)points / (double)kernel->extents[last];
  return work;
}

static int default_threads(const estimate *work, int team) {
  const double worth_a_thread = 2000;  // Nanoseconds.
  double useful = (work->computing + work->moving) / worth_a_thread;
  return useful < team ? (int)max64((int64_t)useful, 1) : team;
}

// Values that pass between loops should stay in the nearest cache. Without any, larger tiles only
// save overhead. Each thread gets several tiles, so that their shares come out even.
static int default_tile(const map *map, const estimate *work) {
  enum { VALUE_BYTES = 8192, TILES_PER_THREAD = 2 };
  const kernel *kernel = map->program.kernel;
  bool direct =
      !work->loops || (work->loops == 1 && !work->broadcasts && !map->program.looks_ahead);
  int64_t tile = direct ? MAX_TILE : VALUE_BYTES / max64(work->widest, 2);
  // Narrow rows take several passes, and lists of them take room.
  if (direct && (kernel->extents[kernel->rank - 1] < BLOCK || work->gathers_elements))
    tile = MAX_TILE / 8;
  if (map->threads == 1) return (int)tile;
  int64_t share = ceil_div(kernel_points(kernel), map->threads);
  return (int)round_up(ceil_div(share, max64(ceil_div(share, tile), TILES_PER_THREAD)), BLOCK);
}

// A chain of loops meets memory only at its ends, and would leave it idle in between. So the loops
// share out the prefetching of the next tile.
static void share_prefetching(program *program, int64_t bytes, int loops) {
  int64_t bytes_per_point = ceil_div(bytes, kernel_points(program->kernel));
  for (int i = 0; i < program->steps.count; i++) {
    step *step = &program->steps.items[i];
    if (!loops_everywhere(program, step)) continue;
    step->ahead_lines = (int)ceil_div(bytes_per_point * BLOCK / CACHE_LINE, max64(loops, 1));
    program->looks_ahead = true;
  }
}

static const char *name_of(const grid *grid, const estimate *work) {
  if (grid->transposes) return "map/transposed";
  if (work->gathers_elements) return "map/gather";
  return work->gathers_rows || grid->rank > 1 ? "map/rows" : "map/flat";
}

static void describe(map *map, const estimate *work, int tile) {
  int *choice = map->thread_choices;
  for (int threads = 1; threads < map->team; threads *= 2) *choice++ = threads;
  *choice = map->team;
  map->executable = (executable){
      .name = name_of(&map->grid, work),
      .tuning.knobs = {[WGOPS_TILE] = tile, [WGOPS_THREADS] = map->threads},
      .choices = {[WGOPS_TILE] = tile_choices, [WGOPS_THREADS] = map->thread_choices},
  };
}

wgops_status map_prepare(const kernel *kernel, const wgops_tuning *tuning, const simd *simd,
                         int team, map *out_map) {
  // Past this much traffic, an output would be gone from the caches before anything read it.
  const double cache_bytes = 32 << 20, nanoseconds_per_byte = 0.04;
  map *map = out_map;
  *map = (struct map){.team = team};
  int tile = tuning->knobs[WGOPS_TILE], threads = tuning->knobs[WGOPS_THREADS];
  if (tile < 0 || tile > MAX_TILE || threads < 0 || threads > team) {
    return fail(WGOPS_UNSUPPORTED, "the CPU takes a TILE up to %d and THREADS up to %d", MAX_TILE,
                team);
  }
  TRY(program_build(kernel, simd, &map->program));
  estimate work = estimate_work(&map->program);
  double bytes = (double)(work.bytes_read + work.bytes_written);
  // Streaming is a pass of its own, so it pays only where there is little to compute.
  map->streams = bytes > cache_bytes && work.computing < bytes * nanoseconds_per_byte;
  if (bytes > cache_bytes)
    share_prefetching(&map->program, work.bytes_read + (map->streams ? 0 : work.bytes_written),
                      work.loops);
  map->threads = threads ? threads : default_threads(&work, team);
  if (!tile) tile = default_tile(map, &work);
  TRY(grid_plan(kernel, tile, &map->program.arena, &map->grid));
  map->worker_bytes = round_up(worker_bytes(&map->program, &map->grid), 4096);
  describe(map, &work, tile);
  return WGOPS_OK;
}

typedef struct launch {
  const map *map;
  const buffer *buffers;
  const uint64_t *scalars;
  char *scratch;
  const char *fault;
  int faulting_part;
} launch;

// The earliest part's fault wins, so that the message does not depend on timing.
static void report_fault(launch *launch, int part, const char *fault) {
#pragma omp critical(wgops_fault)
  if (!launch->fault || part < launch->faulting_part) {
    launch->fault = fault;
    launch->faulting_part = part;
  }
}

static void run_part(void *context, int part) {
  launch *launch = context;
  const map *map = launch->map;
  const program *program = &map->program;
  int64_t first = share_start(map->grid.tile_count, part, map->threads);
  int64_t end = share_start(map->grid.tile_count, part + 1, map->threads);
  if (first == end) return;
  worker worker;
  worker.program = program;
  worker.grid = &map->grid;
  worker.buffers = launch->buffers;
  worker.scalars = launch->scalars;
  worker_start(&worker, launch->scratch + part * map->worker_bytes, first);
  for (int64_t number = first; number < end; number++) {
    if (number > first) worker_advance(&worker);
    for (int i = 0; i < program->stores.count; i++) {
      tile_store(&worker, &program->stores.items[i], map->streams);
    }
  }
  if (map->streams) program->simd->moves->finish_streaming();
  if (worker.fault) report_fault(launch, part, worker.fault);
}

const char *map_launch(const map *map, const buffer *buffers, const uint64_t *scalars,
                       void *scratch) {
  launch launch = {.map = map, .buffers = buffers, .scalars = scalars, .scratch = scratch};
  team_run(map->team, map->threads, run_part, &launch);
  return launch.fault;
}
