// A unit of work is a block of the result, summed a slice of the reduced axis at a time. With the
// last slice, each tile of the block goes on through the rest of the kernel while it is in cache.
// Factors are read in place where that is fast, and otherwise copied a slice at a time.
#include "cpu/contract.h"

#include <string.h>

#include "core/numbers.h"
#include "cpu/access.h"
#include "cpu/estimate.h"

typedef struct factor {
  const instruction *load;
  int size;
  int64_t pitch, step;  // In bytes: to the next row or column of the result, and along the sum.
} factor;

typedef struct plan {
  kernel kernel;  // With an extent of 1 for the reduced axis.
  factor left, right;
  int dot, size;  // The step, and the size of its elements.
  loop *widen;    // For factors that are narrower.
  method method;
  product_loop *multiply, *multiply_narrow;  // The second, if any, takes the right unwidened.
  int64_t length, slice;                     // Along the reduced axis.
  int64_t panel;                             // In columns.
  grid blocks;
  int64_t left_copy, right_copy, staging;  // Offsets in the scratch, which starts with the sums.
} plan;

// ---- Reading the factors ----------------------------------------------------------------------

static const char *factor_at(const part *part, const factor *factor, const tile *block, int64_t k) {
  const element_access *access = factor->load->access;
  int64_t index = access->offset;
  for (int axis = 0; axis < part->plan->kernel.rank; axis++) {
    index += block->origin[axis] * access->strides[axis];
  }
  const char *memory = part->worker->buffers[factor->load->buffer].memory;
  return memory + index * factor->size + k * factor->step;
}

// Copies `rows` by `columns` of a factor in the dtype of the sums, and pads the rows to `width`.
static view copy_factor(const part *part, char *to, view from, int64_t rows, int64_t columns,
                        int64_t width) {
  const plan *plan = part->plan;
  const view copy = {to, width * plan->size, plan->size, NULL};
  int size = plan->left.size;
  if (plan->widen && from.step == size && columns == width &&
      rows_are_long(part->worker, columns)) {
    plan->widen(&(target){to, copy.pitch, rows, columns, plan->size}, &(operands){.views = {from}});
    return copy;
  }
  char *narrow = plan->widen ? part->own + plan->staging : to;
  if (columns < width) memset(narrow, 0, (size_t)(rows * width * size));
  part->job->simd->moves->copy(&(target){narrow, width * size, rows, columns, size}, &from);
  if (plan->widen) {
    plan->widen(&(target){to, 0, 1, rows * width, plan->size},
                &(operands){.views = {{.data = narrow, .step = size}}});
  }
  return copy;
}

// As copy_factor(), unless the factor will do as it is.
static view read_factor(const part *part, int64_t copy, view from, int64_t rows, int64_t columns,
                        int64_t width) {
  const plan *plan = part->plan;
  if (!plan->widen && from.step == plan->size && columns == width) return from;
  return copy_factor(part, part->own + copy, from, rows, columns, width);
}

// Returns the loop that suits the way it leaves the factor.
static product_loop *read_right(const part *part, const char *data, int64_t columns, product *p) {
  const plan *plan = part->plan;
  const factor *right = &plan->right;
  view from = {data, right->step, right->pitch, NULL};
  if (plan->method == BY_COLUMNS) from = (view){data, right->pitch, right->step, NULL};
  int64_t run = plan->method == BY_COLUMNS ? p->depth : columns;
  if (plan->multiply_narrow && from.step == right->size && run % (plan->panel / 2) == 0) {
    p->right = from;
    return plan->multiply_narrow;
  }
  if (plan->method == BY_COLUMNS) {
    p->right = read_factor(part, plan->right_copy, from, columns, p->depth, p->depth);
  } else if (plan->method == BY_ROWS) {
    p->right = read_factor(part, plan->right_copy, from, p->depth, columns,
                           round_up(columns, plan->panel / 2));
  } else {
    char *to = part->own + plan->right_copy;
    p->right = (view){.data = to, .pitch = plan->panel * plan->size};
    for (; columns > 0; columns -= plan->panel, to += p->depth * p->right.pitch) {
      copy_factor(part, to, from, p->depth, min64(columns, plan->panel), plan->panel);
      from.data += plan->panel * from.step;
    }
  }
  return plan->multiply;
}

// The slice of the right factor that is packed next. Weights seldom start in a cache.
static upcoming slice_after(const part *part, const tile *block, const tile *next_block,
                            int64_t k) {
  const plan *plan = part->plan;
  const factor *right = &plan->right;
  if (plan->method != PACKED) return (upcoming){0};
  int64_t panels = ceil_div(block->rows, STRIP_ROWS) * ceil_div(block->columns, plan->panel);
  k += plan->slice;
  if (k >= plan->length) block = next_block, k = 0;
  int64_t depth = min64(plan->slice, plan->length - k);
  upcoming next = {factor_at(part, right, block, k), right->step, depth,
                   block->columns * right->size, 0};
  if (right->pitch != right->size)
    next = (upcoming){next.data, right->pitch, block->columns, depth * right->size, 0};
  next.rows_per_panel = ceil_div(next.rows, panels);
  return next;
}

// ---- Running ----------------------------------------------------------------------------------

static void finish_tile(const part *part, const tile *block, int64_t top, const target *sums) {
  const job *job = part->job;
  worker *worker = part->worker;
  tile tile = *block;
  tile.rows = sums->rows;
  if (top) tile.origin[job->grid.row_axis] += top;
  uint32_t moved = 0;
  for (int axis = 0; axis < job->grid.rank; axis++) {
    moved |= (uint32_t)(tile.origin[axis] != worker->tile.origin[axis]) << axis;
  }
  worker->tile = tile;
  worker_forget(worker, moved);
  worker_give(worker, part->plan->dot, target_view(sums));
  for (int i = 0; i < job->program.stores.count; i++) {
    tile_store(worker, &job->program.stores.items[i], job->streams);
  }
}

static void run_slice(const part *part, const tile *block, int64_t k, upcoming next) {
  const plan *plan = part->plan;
  int64_t tile_rows = part->job->grid.rows;
  int64_t pitch = round_up(block->columns, plan->panel / 2) * plan->size;
  product p = {.depth = min64(plan->slice, plan->length - k), .adds = k > 0};
  product_loop *multiply =
      read_right(part, factor_at(part, &plan->right, block, k), block->columns, &p);
  view left = {factor_at(part, &plan->left, block, k), plan->left.pitch, plan->left.step, NULL};
  for (int64_t top = 0; top < block->rows; top += tile_rows, left.data += tile_rows * left.pitch) {
    // With a single slice, every tile can have the same memory.
    char *sums = part->own + (plan->slice < plan->length ? top * pitch : 0);
    p.out = (target){sums, pitch, min64(tile_rows, block->rows - top), block->columns, plan->size};
    p.left = read_factor(part, plan->left_copy, left, p.out.rows, p.depth, p.depth);
    multiply(&p, &next);
    if (k + p.depth == plan->length) finish_tile(part, block, top, &p.out);
  }
}

static void run_blocks(const part *part, int64_t first, int64_t end) {
  const plan *plan = part->plan;
  tile next;
  grid_seek(&plan->blocks, ALL_AXES, first, &next);
  part->worker->tile = next;
  for (int64_t number = first; number < end; number++) {
    tile block = next;
    if (number + 1 < end) grid_advance(&plan->blocks, ALL_AXES, &next);
    for (int64_t k = 0; k < plan->length; k += plan->slice) {
      run_slice(part, &block, k, slice_after(part, &block, &next, k));
    }
  }
}

// ---- Planning ---------------------------------------------------------------------------------

// The longest axis with a role; or -1.
static int longest_axis(const kernel *kernel, axis_role role) {
  int best = -1;
  for (int axis = 0; axis < kernel->rank; axis++) {
    if (kernel->roles[axis] != role) continue;
    if (best < 0 || kernel->extents[axis] >= kernel->extents[best]) best = axis;
  }
  return best;
}

static factor factor_of(const kernel *kernel, int load, int own_axis) {
  const instruction *source = &kernel->instructions[load];
  const int64_t *strides = source->access->strides;
  int size = tile_element_size(source->op.dtype);
  return (factor){source, size, own_axis < 0 ? 0 : strides[own_axis] * size,
                  strides[longest_axis(kernel, AXIS_REDUCED)] * size};
}

// Makes the last axis that of the columns. A matrix times a vector is taken the other way round,
// and two vectors leave the reduced axis there, as a single column.
static void find_factors(plan *plan, const instruction *dot) {
  kernel *kernel = &plan->kernel;
  int last = kernel->rank - 1;
  bool swaps = !kernel_axes(kernel, AXIS_RIGHT);
  int columns = longest_axis(kernel, swaps ? AXIS_LEFT : AXIS_RIGHT);
  for (int axis = columns; axis >= 0 && axis < last; axis++) kernel_swap_axes(kernel, axis);
  plan->blocks.row_axis = swaps ? -1 : longest_axis(kernel, AXIS_LEFT);
  plan->left = factor_of(kernel, dot->args[swaps], plan->blocks.row_axis);
  plan->right = factor_of(kernel, dot->args[!swaps], columns < 0 ? -1 : last);
}

static void choose_method(plan *plan, int64_t height, int64_t width) {
  // Rounding errors grow with the slice, and with the number of slices.
  enum { PACKED_SLICE = 256, ROWS_SLICE = 16, COLUMNS_SLICE = 1024, FEW_ROWS = 12 };
  const factor *right = &plan->right;
  bool has_rows = right->pitch == right->size;
  if (width == 1 || (!has_rows && right->step == right->size && height <= FEW_ROWS)) {
    plan->method = BY_COLUMNS;
    plan->slice = even_piece(plan->length, COLUMNS_SLICE, BLOCK);
  } else if (has_rows && height <= FEW_ROWS) {
    plan->method = BY_ROWS;
    // What no cache can hold comes faster in fewer streams.
    int64_t streams = plan->length * width * right->size > 32 << 20 ? ROWS_SLICE / 2 : ROWS_SLICE;
    plan->slice = min64(plan->length, width > BLOCK ? streams : PACKED_SLICE);
  } else {
    plan->method = PACKED;
    plan->slice = even_piece(plan->length, PACKED_SLICE, BLOCK);
  }
}

// Finds the block with which the busiest thread ends soonest. Reading a factor's row or column
// costs about as much as multiplying it by OVERHEAD others.
static void shape_blocks(plan *plan, int64_t height, int64_t width, int threads) {
  enum { MOST_ROWS = 528, OVERHEAD = 12, PACKED_BYTES = 192 << 10, STREAMED_BYTES = 8 << 10 };
  int64_t batches = kernel_points(&plan->kernel) / height / width, least = INT64_MAX;
  int64_t bytes = plan->method == BY_ROWS ? STREAMED_BYTES : PACKED_BYTES / plan->slice;
  if (plan->widen && plan->method == BY_COLUMNS) bytes /= 4;
  int64_t widest = clamp64(bytes / plan->size / BLOCK, 1, plan->method == BY_ROWS ? 32 : 4) * BLOCK;
  for (int64_t most = widest; most; most -= BLOCK) {
    int64_t columns = even_piece(width, most, BLOCK);
    for (int64_t more = 0; more < threads; more++) {
      int64_t pieces = ceil_div(height, MOST_ROWS) + more;
      int64_t rows = min64(round_up(ceil_div(height, pieces), STRIP_ROWS), height);
      int64_t count = batches * ceil_div(height, rows) * ceil_div(width, columns);
      int64_t time = ceil_div(count, threads) * (rows + OVERHEAD) * (columns + OVERHEAD);
      if (time >= least) continue;
      least = time;
      plan->blocks.rows = rows;
      plan->blocks.columns = columns;
    }
  }
}

static void lay_out_scratch(job *job, plan *plan) {
  int64_t width = round_up(plan->blocks.columns, plan->panel);
  int64_t line = round_up(plan->slice, BLOCK) * plan->size;
  job_take_scratch(job, plan->blocks.rows * width * plan->size);
  plan->left_copy = job_take_scratch(job, job->grid.rows * line);
  plan->right_copy = job_take_scratch(job, width * line);
  plan->staging = job_take_scratch(job, max64(job->grid.rows, width) * line);
}

static wgops_status plan_grids(job *job, plan *plan) {
  enum { DEFAULT_TILE = 4096 };
  kernel *kernel = &plan->kernel;
  int reduced = longest_axis(kernel, AXIS_REDUCED), row_axis = plan->blocks.row_axis;
  plan->length = kernel->extents[reduced];
  kernel->extents[reduced] = 1;
  int64_t height = row_axis < 0 ? 1 : kernel->extents[row_axis];
  choose_method(plan, height, kernel->extents[kernel->rank - 1]);
  shape_blocks(plan, height, kernel->extents[kernel->rank - 1], job->threads);
  TRY(grid_cut(kernel, &job->arena, &plan->blocks));
  if (!job->tile) job->tile = DEFAULT_TILE;
  job->grid = plan->blocks;
  job->grid.rows =
      min64(job->grid.rows, max64(job->tile / job->grid.columns / STRIP_ROWS, 1) * STRIP_ROWS);
  return WGOPS_OK;
}

wgops_status contract_plan(const kernel *kernel, job *job) {
  static const char *const names[] = {"contract/packed", "contract/rows", "contract/columns"};
  plan *plan = ARENA_NEW(&job->arena, struct plan, 1);
  if (!plan) return WGOPS_OUT_OF_MEMORY;
  TRY(kernel_copy(kernel, &job->arena, &plan->kernel));
  const instruction *dot = kernel->instructions;
  while (dot->op.prim != PRIM_DOT) dot++;
  find_factors(plan, dot);
  estimate work;
  TRY(estimate_job(&plan->kernel, job, &work));
  while (job->program.steps.items[plan->dot].kind != STEP_COMBINED) plan->dot++;

  const product_loops *loops = job->simd->products;
  wgops_dtype dtype = dot->op.dtype;
  plan->size = tile_element_size(dtype);
  plan->panel = loops->panel_bytes / plan->size;
  if (plan->left.size < plan->size)
    plan->widen = job->simd->casts->direct[plan->left.load->op.dtype][dtype];
  TRY(plan_grids(job, plan));
  plan->multiply = loops->multiply[plan->method][dtype];
  if (plan->widen)
    plan->multiply_narrow = loops->multiply[plan->method][plan->right.load->op.dtype];
  lay_out_scratch(job, plan);
  job->unit_count = grid_count(&plan->blocks, ALL_AXES);
  job->threads = (int)min64(job->threads, job->unit_count);
  job->executable.name = names[plan->method];
  job->plan = plan;
  job->run = run_blocks;
  return WGOPS_OK;
}
