// A unit of work is a "group": the tiles that some of the kernel's rows run through, either across
// each tile or down it. Each REDUCE is a sweep of the group, and the stores are one more. Where a
// group is one tile, nothing moves between sweeps and the worker keeps every value.
#include "cpu/rows.h"

#include <string.h>

#include "core/numbers.h"
#include "cpu/access.h"
#include "cpu/estimate.h"

// The totals of tiles are combined as a tree, with this many branches at each level.
enum { BRANCHES = 16 };

// A REDUCE or the SCAN. Memory is given as offsets in a thread's own scratch.
typedef struct stage {
  int step, argument;
  fold_loop *fold, *fold_totals;
  scan_loop *scan;
  int64_t result;
  int64_t kept;  // The argument on each tile of the group, for later sweeps; or 0.
} stage;

typedef struct plan {
  kernel kernel;
  bool goes_down;
  uint32_t reduced;
  int64_t tiles;  // In a group.
  LIST(stage) stages;
  int64_t totals_bytes;  // Of one tile. The tree, or a scan's carries, come first in the scratch.
  int levels;
  bool stores_everywhere;  // Rather than only once for each row.
} plan;

// ---- Running ----------------------------------------------------------------------------------

static int size_of(const job *job, int step) { return job->program.steps.items[step].size; }

static int64_t tile_bytes(const job *job, const stage *stage) {
  return round_up(job->grid.rows * job->grid.columns, BLOCK) * size_of(job, stage->step);
}

static target tile_at(const part *part, const stage *stage, int64_t offset) {
  const tile *tile = &part->worker->tile;
  int size = size_of(part->job, stage->step);
  return (target){part->own + offset, tile->columns * size, tile->rows, tile->columns, size};
}

static target kept_tile(const part *part, const stage *stage, int64_t number) {
  return tile_at(part, stage, stage->kept + number * tile_bytes(part->job, stage));
}

// Hands the worker what the stages before `end` have kept of this tile.
static void recall(const part *part, const stage *end, int64_t number) {
  for (const stage *stage = part->plan->stages.items; stage < end; stage++) {
    if (!stage->kept) continue;
    target kept = kept_tile(part, stage, number);
    worker_give(part->worker, stage->argument, target_view(&kept));
  }
}

static const view *argument_of(const part *part, const stage *stage, int64_t number) {
  recall(part, stage, number);
  if (stage->kept) {
    target home = kept_tile(part, stage, number);
    worker_fill(part->worker, stage->argument, &home);
  }
  return worker_rows(part->worker, stage->argument);
}

// Where the totals of tile `number`, or of the branch that it is in, wait at a level of the tree.
// The top level is the result.
static char *totals_at(const part *part, const stage *stage, int level, int64_t branch) {
  if (level == part->plan->levels) return part->own + stage->result;
  return part->own + ((int64_t)level * BRANCHES + branch % BRANCHES) * part->plan->totals_bytes;
}

// The sweep before the stores usually has the most arithmetic to hide their cache misses behind.
static void expect_stores(const part *part, const stage *stage) {
  const program *program = &part->job->program;
  if (part->job->streams || stage + 1 < part->plan->stages.items + part->plan->stages.count) return;
  for (int i = 0; i < program->stores.count; i++) {
    tile_expect_store(part->worker, &program->stores.items[i]);
  }
}

// The loop that makes the argument may fold its rows on the way.
static void fold_tile(const part *part, const stage *stage, int64_t number) {
  worker *worker = part->worker;
  char *totals = totals_at(part, stage, 0, number);
  bool goes_down = part->plan->goes_down;
  worker->totals = goes_down ? NULL : totals;
  worker->folded_step = stage->argument;
  const view *argument = argument_of(part, stage, number);
  if (goes_down || worker->totals)
    stage->fold(totals, argument, worker->tile.rows, worker->tile.columns);
  worker->totals = NULL;
}

static void reduce(const part *part, const stage *stage) {
  const plan *plan = part->plan;
  const tile *tile = &part->worker->tile;
  int64_t width = plan->goes_down ? tile->columns : tile->rows;
  for (int64_t number = 0; number < plan->tiles; number++) {
    expect_stores(part, stage);
    fold_tile(part, stage, number);
    int64_t branch = number;
    for (int level = 0; level < plan->levels; level++, branch /= BRANCHES) {
      int64_t count = branch % BRANCHES + 1;
      if (count < BRANCHES && number < plan->tiles - 1) break;
      view totals = {.data = totals_at(part, stage, level, 0), .pitch = plan->totals_bytes};
      stage->fold_totals(totals_at(part, stage, level + 1, branch / BRANCHES), &totals, count,
                         width);
    }
    if (plan->tiles > 1) worker_advance(part->worker, plan->reduced);
  }
  view result = {.data = part->own + stage->result};
  *(plan->goes_down ? &result.step : &result.pitch) = size_of(part->job, stage->step);
  worker_give(part->worker, stage->step, result);
}

static void scan_tile(const part *part, const stage *stage) {
  target sums = tile_at(part, stage, stage->result);
  const program *program = &part->job->program;
  const store *first = program->stores.items;
  if (first->value == stage->step) tile_home(part->worker, first, &sums);
  stage->scan(&sums, worker_rows(part->worker, stage->argument), part->own);
  worker_give(part->worker, stage->step, target_view(&sums));
}

static void store_tile(const part *part, bool is_first) {
  const program *program = &part->job->program;
  for (int i = 0; i < program->stores.count; i++) {
    const store *store = &program->stores.items[i];
    if (is_first || store_varies_along(store, part->plan->reduced))
      tile_store(part->worker, store, part->job->streams);
  }
}

static void run_group(const part *part) {
  const plan *plan = part->plan;
  const stage *stages = plan->stages.items, *end = stages + plan->stages.count;
  for (const stage *stage = stages; stage < end; stage++) {
    stage->scan ? (void)memset(part->own, 0, (size_t)stage->result) : reduce(part, stage);
  }
  int64_t tiles = plan->stores_everywhere ? plan->tiles : 1;
  for (int64_t number = 0; number < tiles; number++) {
    if (stages < end && stages->scan) scan_tile(part, stages);
    recall(part, end, number);
    store_tile(part, number == 0);
    if (tiles > 1) worker_advance(part->worker, plan->reduced);
  }
}

static void run_groups(const part *part, int64_t first, int64_t end) {
  grid_seek(&part->job->grid, ~part->plan->reduced, first, &part->worker->tile);
  for (int64_t group = first; group < end; group++) {
    if (group > first) worker_advance(part->worker, ~part->plan->reduced);
    run_group(part);
  }
}

// ---- Planning ---------------------------------------------------------------------------------

// What it costs to lay a tile's columns along an axis, in transposes of an element.
static double cost_along(const kernel *kernel, int axis) {
  const double cost_of_a_row = 20;
  double cost = 0;
  for (int i = 0; i < kernel->count; i++) {
    const instruction *move = &kernel->instructions[i];
    if (!is_move(move)) continue;
    if (!(move->axes >> axis & 1) || !(move->axes & kernel_axes(kernel, AXIS_REDUCED))) continue;
    cost += move->access->strides[axis] != 1;
  }
  return cost + (kernel->count > 3 ? 2 : 1) * cost_of_a_row / (double)kernel->extents[axis];
}

// Rows go down the tiles if a kept axis makes better columns. That axis then comes last.
static bool turn_down(kernel *kernel) {
  int last = kernel->rank - 1, best = last;
  for (int axis = 0; kernel->roles[axis] == AXIS_KEPT; axis++) {
    if (cost_along(kernel, axis) < cost_along(kernel, best)) best = axis;
  }
  for (int axis = best; axis < last; axis++) kernel_swap_axes(kernel, axis);
  return best != last;
}

// How rows are cut decides how sums round, so the threads have no say in it.
static void shape_tiles(job *job, const plan *plan, bool has_sweeps) {
  enum { FEWEST_ROWS = 16, MOST_ROWS = 64 };
  const kernel *kernel = &plan->kernel;
  grid *grid = &job->grid;
  int last = kernel->rank - 1;
  grid->row_axis = last - (plan->goes_down ? 1 : __builtin_popcount(plan->reduced));
  int64_t height = grid->row_axis < 0 ? 1 : kernel->extents[grid->row_axis];
  int64_t width = kernel->extents[last];
  int64_t share = ceil_div(kernel_extent(kernel, AXIS_KEPT), job->threads);
  if (plan->goes_down) {
    bool stays_whole = has_sweeps && height <= MOST_ROWS;
    grid->rows = even_piece(
        height, stays_whole ? height : clamp64(job->tile / width, FEWEST_ROWS, MOST_ROWS), 1);
    int64_t most = max64(job->tile / grid->rows / BLOCK, 1) * BLOCK;
    grid->columns = even_piece(width, min64(most, round_up(share, BLOCK / 4)), BLOCK);
  } else {
    grid->columns = even_piece(width, job->tile, BLOCK);
    grid->rows = even_piece(height, even_piece(share, job->tile / grid->columns, 1), 1);
  }
}

// A computed argument with other users is kept for them, if a cache can hold it.
static bool is_worth_keeping(const job *job, const plan *plan, const stage *stage) {
  enum { MOST_KEPT_BYTES = 2 << 20 };
  const step *argument = &job->program.steps.items[stage->argument];
  return plan->tiles > 1 && argument->loop && argument->uses > 1 &&
         (argument->axes & plan->reduced) == plan->reduced &&
         plan->tiles * tile_bytes(job, stage) <= MOST_KEPT_BYTES;
}

static stage plan_stage(job *job, const plan *plan, int index) {
  const fold_loops *loops = job->simd->folds;
  const step *step = &job->program.steps.items[index];
  const operation *op = &step->source->op;
  stage stage = {.step = index, .argument = step->args[0]};
  if (op->prim == PRIM_SCAN) {
    stage.scan = loops->scan[plan->goes_down][op->dtype];
    job_take_scratch(job,
                     2 * (plan->goes_down ? round_up(job->grid.columns * step->size, CACHE_LINE)
                                          : job->grid.rows * loops->vector_bytes));
    stage.result = job_take_scratch(job, tile_bytes(job, &stage));
    return stage;
  }
  stage.fold = loops->reduce[plan->goes_down][op->immediate][op->dtype];
  stage.fold_totals = loops->reduce[true][op->immediate][op->dtype];
  stage.result = job_take_scratch(job, plan->totals_bytes);
  if (is_worth_keeping(job, plan, &stage))
    stage.kept = job_take_scratch(job, plan->tiles * tile_bytes(job, &stage));
  return stage;
}

static wgops_status plan_stages(job *job, plan *plan) {
  const program *program = &job->program;
  plan->tiles = grid_count(&job->grid, plan->reduced);
  if (plan->kernel.family == FAMILY_REDUCE) {
    int64_t width = plan->goes_down ? job->grid.columns : job->grid.rows;
    plan->totals_bytes = round_up(width * (int64_t)sizeof(int64_t), CACHE_LINE) | CACHE_LINE;
    for (int64_t reach = 1; reach < plan->tiles; reach *= BRANCHES) plan->levels++;
    job_take_scratch(job, plan->totals_bytes * BRANCHES * plan->levels);
  }
  for (int i = 0; i < program->steps.count; i++) {
    if (program->steps.items[i].kind != STEP_COMBINED) continue;
    TRY(LIST_PUSH(&job->arena, &plan->stages, plan_stage(job, plan, i)));
  }
  return WGOPS_OK;
}

wgops_status rows_plan(const kernel *kernel, job *job) {
  static const char *const names[2][2] = {{"reduce/rows", "reduce/columns"},
                                          {"scan/rows", "scan/columns"}};
  // Sweeps wait on the work between loops more than on the second cache, so tiles are large.
  enum { VALUE_BYTES = 65536 };
  plan *plan = ARENA_NEW(&job->arena, struct plan, 1);
  if (!plan) return WGOPS_OUT_OF_MEMORY;
  TRY(kernel_copy(kernel, &job->arena, &plan->kernel));
  plan->goes_down = turn_down(&plan->kernel);
  plan->reduced = kernel_axes(&plan->kernel, AXIS_REDUCED);
  estimate work;
  TRY(estimate_job(&plan->kernel, job, &work));
  for (int i = 0; i < job->program.stores.count; i++) {
    plan->stores_everywhere |= store_varies_along(&job->program.stores.items[i], plan->reduced);
  }
  if (!job->tile) job->tile = VALUE_BYTES / (int)max64(work.widest, 4);
  shape_tiles(job, plan, kernel->family == FAMILY_REDUCE && work.loops);
  TRY(grid_cut(&plan->kernel, &job->arena, &job->grid));
  job->unit_count = grid_count(&job->grid, ~plan->reduced);
  job->threads = (int)min64(job->threads, job->unit_count);
  job->executable.name = names[kernel->family == FAMILY_SCAN][plan->goes_down];
  job->plan = plan;
  job->run = run_groups;
  return plan_stages(job, plan);
}
