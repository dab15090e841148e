// The contract family: finds the matrix product in a kernel, and fills in wgsl/contract*.wgsl.
#include "gpu/generate/contract.h"

#include <stdlib.h>

#include "core/numbers.h"
#include "gpu/generate/primitives.h"

enum { MOST_GATHERED_SPLITS = 8 };  // Any more are first folded in halves.

static axis_group group_of(const kernel *kernel, axis_role role) {
  uint32_t axes = kernel_axes(kernel, role);
  return (axis_group){axes ? __builtin_ctz(axes) : 0, __builtin_popcount(axes),
                      kernel_extent(kernel, role)};
}

void locate_group(shader *shader, axis_group group, const char *index, int run) {
  if (!group.count) return;
  code within = code_of("within%d", group.first);
  EMIT(shader, "  let %s = min(%s, %s);\n", within.text, index,
       shader_size(shader, group.extent - run).text);
  shader_take_coordinates(shader, within, group.first, group.count, 0);
}

bool has_vectors(const kernel *kernel, const element_access *access, axis_group group, int length) {
  int last = group.first + group.count - 1;
  return group.count && access->strides[last] == 1 && kernel->extents[last] % length == 0 &&
         run_alignment(kernel, access, last, length) == length;
}

static operand operand_of(const kernel *kernel, int load, axis_role role) {
  const int64_t *strides = kernel->instructions[load].access->strides;
  axis_group outer = group_of(kernel, role);
  bool along_depth = !outer.count || llabs(strides[kernel->rank - 1]) <=
                                         llabs(strides[outer.first + outer.count - 1]);
  return (operand){load, outer, along_depth};
}

static product find_product(shader *shader) {
  const kernel *kernel = shader->kernel;
  int dot = 0;
  while (kernel->instructions[dot].op.prim != PRIM_DOT) dot++;
  operand first = operand_of(kernel, kernel->instructions[dot].args[0], AXIS_LEFT);
  operand second = operand_of(kernel, kernel->instructions[dot].args[1], AXIS_RIGHT);
  return (product){.shader = shader,
                   .dot = dot,
                   .batches = group_of(kernel, AXIS_KEPT),
                   .depth = group_of(kernel, AXIS_REDUCED),
                   .left = second.outer.count ? first : second,
                   .right = second.outer.count ? second : first};
}

static void emit_each(shader *shader, const char *name, int64_t count) {
  EMIT(shader, "fn each_%s(seat: Seat) {\n", name);
  for (int i = 0; i < count; i++) EMIT(shader, "  %s(seat, %du);\n", name, i);
  EMIT(shader, "}\n");
}

// Returns the number of tiles. Those down a column follow each other, and so share its weights.
static int64_t emit_tile_corner(const product *product, int rows, int columns) {
  shader *shader = product->shader;
  int64_t down = ceil_div(product->left.outer.extent, rows);
  int64_t across = ceil_div(product->right.outer.extent, columns);
  EMIT(shader, "fn tile_corner(tile: u32) -> vec3u {\n");
  shader_divide(shader, "tile", down, "strip", "down");
  shader_divide(shader, "strip", across, "batch", "across");
  EMIT(shader, "  return vec3u(down * %du, across * %du, batch);\n}\n", rows, columns);
  return down * across * product->batches.extent;
}

static void emit_finishing(const product *product, int splits) {
  shader *shader = product->shader;
  int lanes = shader_constant(shader, "PACKET_LANES", emit_epilogue(product));
  int rows = shader_constant(shader, "BLOCK_ROWS", product->left.outer.count ? QUAD : 1);
  int finished = shader_constant(shader, "FINISHED_ROWS", ceil_div(rows, splits));
  int gathered = shader_constant(shader, "GATHERED_SPLITS", min64(splits, MOST_GATHERED_SPLITS));
  emit_each(shader, "share_row", splits > 1 ? rows : 0);
  emit_each(shader, "fold_row", splits > gathered ? rows : 0);
  emit_each(shader, "gather_split", splits > 1 ? gathered * finished : 0);
  emit_each(shader, "finish_packet", finished * QUAD / lanes);
  emit_each(shader, "write_packet", finished * QUAD / lanes);
}

static void emit_direct(const product *product, const tiling *tiling) {
  shader *shader = product->shader;
  // Neighbouring threads follow the larger operand through memory.
  bool along_depth = larger_operand(product)->along_depth;
  shader_constant(shader, "SPLIT_STRIDE",
                  along_depth && tiling->splits > 1 ? 1 : tiling_team_size(tiling));
  emit_each(shader, "multiply_direct", tiling->depth / QUAD);
  shader->workgroups = ceil_div(emit_tile_corner(product, QUAD, QUAD), tiling_team_size(tiling));
  shader->name = "contract/direct";
}

static void emit_staged(const product *product, const tiling *tiling) {
  shader *shader = product->shader;
  int team = shader_constant(shader, "SPLIT_STRIDE", tiling_team_size(tiling));
  int blocks = shader_constant(shader, "TILE_ROW_BLOCKS", tiling->rows / QUAD) +
               shader_constant(shader, "TILE_COLUMN_BLOCKS", tiling->columns / QUAD);
  shader_constant(shader, "THREAD_ROWS", tiling->blocks > 1 ? 2 : 1);
  shader_constant(shader, "THREAD_COLUMNS", tiling->blocks > 2 ? 2 : 1);
  shader_constant(shader, "STAGED_PITCH", tiling_pitch(tiling));
  int64_t copies = ceil_div(blocks * tiling->depth / QUAD, team);
  emit_each(shader, "fetch_block", copies);
  emit_each(shader, "stage_block", copies);
  emit_each(shader, "multiply_staged", tiling->depth / QUAD);
  shader->workgroups = emit_tile_corner(product, tiling->rows, tiling->columns);
  shader->name = "contract/staged";
}

void generate_contract(shader *shader) {
  product product = find_product(shader);
  wgops_dtype dtype = shader->kernel->instructions[product.left.load].op.dtype;
  if (dtype == WGOPS_F64) {
    refuse_float64(shader, PRIM_DOT);
    return;
  }
  tiling tiling = choose_tiling(&product);
  if (shader->status != WGOPS_OK) return;

  emit_numbers(shader, dtype);
  int team = shader_constant(shader, "TEAM_SIZE", tiling_team_size(&tiling));
  int step = shader_constant(shader, "STEP_DEPTH", tiling_step_depth(&tiling));
  shader_constant(shader, "SPLITS", tiling.splits);
  product.has_whole_steps = product.depth.extent % step == 0;
  shader_flag(shader, "WHOLE_STEPS", product.has_whole_steps);
  shader_flag(shader, "LEFT_ALONG_DEPTH", product.left.along_depth);
  shader_flag(shader, "RIGHT_ALONG_DEPTH", product.right.along_depth);
  EMIT(shader, "fn product_depth() -> u32 { return %s; }\n\n",
       shader_size(shader, product.depth.extent).text);
  emit_operand_reader(&product, &product.left, "read_left");
  emit_operand_reader(&product, &product.right, "read_right");
  emit_finishing(&product, tiling.splits);
  bool direct = tiling_is_direct(&tiling);
  (direct ? emit_direct : emit_staged)(&product, &tiling);
  shader_main(shader, team * tiling.splits,
              direct ? "contract_direct(group, thread);" : "contract_staged(group, thread);");
}
