// Makes any cast of a few loops, by way of the common dtypes, and never rounds twice.
#include "core/dtype.h"
#include "core/element.h"
#include "core/numbers.h"
#include "cpu/program.h"

// A value part of the way through a cast.
typedef struct route {
  program *program;
  const cast_loops *loops;
  int value;
  wgops_dtype dtype;
} route;

static void pass(route *route, wgops_dtype to, step step) {
  step.size = tile_element_size(to);
  step.args[0] = route->value;
  step.arg_count = 1;
  if (step.loop) route->value = program_add(route->program, step);
  route->dtype = to;
}

// Integers of one width have no loop between them, and need none.
static void convert(route *route, wgops_dtype to) {
  pass(route, to, (step){.loop = route->loops->direct[route->dtype][to]});
}

// Tabulates the cast for the inputs `key << shift`.
static void look_up(route *route, wgops_dtype to, unsigned mode, loop *loop, int key_bits) {
  int shift = wgops_dtype_bits(route->dtype) - key_bits, size = tile_element_size(to);
  // Spare lanes of a block may hold any byte.
  void *table = arena_alloc(&route->program->arena, (size_t)size << max64(key_bits, 8));
  if (!table) route->program->status = WGOPS_OUT_OF_MEMORY;
  for (int64_t key = 0; table && key < (int64_t)1 << key_bits; key++) {
    uint64_t bits = element_cast(route->dtype, to, (uint64_t)key << shift, mode);
    wgops_element_store(size == 1 ? WGOPS_U8 : to, table, key, bits);
  }
  pass(route, to, (step){.loop = loop, .table = table});
}

static void to_whole_byte(route *route) {
  int bits = wgops_dtype_bits(route->dtype);
  if (bits < 8 && dtype_is_signed(route->dtype)) {
    pass(route, WGOPS_I8, (step){.loop = route->loops->extend_sign, .constant = 1 << (bits - 1)});
  } else if (bits < 8 || route->dtype == WGOPS_BOOL) {
    route->dtype = WGOPS_U8;
  }
}

static void to_bool(route *route) {
  int bits = wgops_dtype_bits(route->dtype);
  int64_t mask = dtype_is_float(route->dtype) ? INT64_MAX >> (64 - bits) : -1;
  pass(route, WGOPS_BOOL,
       (step){.loop = route->loops->any_bit[floor_log2(bits / 8)], .constant = mask});
}

static void to_packed_integer(route *route, wgops_dtype to) {
  if (dtype_is_float(route->dtype)) convert(route, WGOPS_I32);
  convert(route, WGOPS_U8);
  pass(route, to,
       (step){.loop = route->loops->low_bits, .constant = (1 << wgops_dtype_bits(to)) - 1});
}

static void to_narrow_float(route *route, wgops_dtype to, unsigned mode) {
  const cast_loops *loops = route->loops;
  // An integer that float32 rounds is past the range of all but these two.
  if (to == WGOPS_BF16 || to == WGOPS_F8E8M0) {
    if (route->dtype == WGOPS_I32 || route->dtype == WGOPS_U32) convert(route, WGOPS_F64);
    if (route->dtype == WGOPS_I64) pass(route, WGOPS_F64, (step){.loop = loops->sticky_i64_to_f64});
    if (route->dtype == WGOPS_U64) pass(route, WGOPS_F64, (step){.loop = loops->sticky_u64_to_f64});
  }
  if (route->dtype == WGOPS_F64) pass(route, WGOPS_F32, (step){.loop = loops->sticky_f64_to_f32});
  convert(route, WGOPS_F32);
  if (wgops_dtype_bits(to) == 16) {
    convert(route, to);
  } else {
    look_up(route, to, mode, loops->look_up_f32, F32_KEY_BITS);
  }
}

int program_add_cast(program *program, int value, wgops_dtype from, wgops_dtype to, unsigned mode) {
  route route = {program, program->simd->casts, value, from};
  int from_bits = wgops_dtype_bits(from), to_bits = wgops_dtype_bits(to);
  if (from == to) return value;
  if (dtype_is_float(from) && from_bits <= 8) {
    look_up(&route, to, mode, route.loops->look_up[floor_log2(tile_element_size(to))], from_bits);
    return route.value;
  }
  to_whole_byte(&route);
  if (dtype_is_float(from) && from_bits == 16 && to != WGOPS_BOOL) convert(&route, WGOPS_F32);
  if (to == WGOPS_BOOL) {
    to_bool(&route);
  } else if (dtype_is_float(to) && to_bits < 32) {
    to_narrow_float(&route, to, mode);
  } else if (to_bits < 8) {
    to_packed_integer(&route, to);
  } else {
    convert(&route, to);
  }
  return route.value;
}
