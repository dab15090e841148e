// Reductions and running sums of a rectangle, across each row or down each column.
#include "core/numbers.h"
#include "cpu/simd/vector.h"

enum {
  CHAINS = 4,  // Independent totals, which hide each other's latency.
  STRIDE = CHAINS * VECTOR_BYTES,
};

// ---- Reductions -------------------------------------------------------------------------------

// What changes nothing when it is combined with the row.
INLINE vector neutral(primitive prim, wgops_dtype dtype, const char *row) {
  if (prim == PRIM_MIN || prim == PRIM_MAX) return broadcast(dtype, row);
  if (prim == PRIM_ADD) return neutral_sum(dtype);
  if (dtype == WGOPS_F32) return broadcast(dtype, (char *)&(F32){1});
  if (dtype == WGOPS_F64) return broadcast(dtype, (char *)&(F64){1});
  if (dtype == WGOPS_U32) return broadcast(dtype, (char *)&(U32){1});
  return broadcast(dtype, (char *)&(U64){1});
}

INLINE vector fold_strides(primitive prim, wgops_dtype dtype, const char *data, int64_t bytes) {
  vector totals[CHAINS];
  UNROLLED for (int64_t k = 0; k < CHAINS; k++) totals[k] = load_vector(data + k * VECTOR_BYTES);
  for (int64_t at = STRIDE; at < bytes; at += STRIDE) {
    UNROLLED for (int64_t k = 0; k < CHAINS; k++) {
      totals[k] = combine(prim, dtype, totals[k], load_vector(data + at + k * VECTOR_BYTES));
    }
  }
  return combine(prim, dtype, combine(prim, dtype, totals[0], totals[1]),
                 combine(prim, dtype, totals[2], totals[3]));
}

INLINE void fold_across(primitive prim, wgops_dtype dtype, char *out, view from, int64_t rows,
                        int64_t columns) {
  const int64_t bytes = columns * lane_bytes(dtype), block = (int64_t)LONGEST_CHAIN * STRIDE;
  const int64_t strided = bytes & -STRIDE, whole = bytes & -VECTOR_BYTES;
  for (int64_t row = 0; row < rows; row++) {
    const char *data = view_row(&from, row);
    vector total = neutral(prim, dtype, data);
    if (whole < bytes) {
      int64_t rest = bytes - whole;
      total = blend(first_bytes(rest), load_part(data + whole, rest), total);
    }
    for (int64_t at = strided; at < whole; at += VECTOR_BYTES) {
      total = combine(prim, dtype, total, load_vector(data + at));
    }
    for (int64_t at = 0; at < strided; at += block) {
      total = combine(prim, dtype, total,
                      fold_strides(prim, dtype, data + at, min64(block, strided - at)));
    }
    store_combined(prim, dtype, out + row * lane_bytes(dtype), total);
  }
}

// Takes `count` vectors side by side, of `bytes` each.
INLINE void fold_columns(primitive prim, wgops_dtype dtype, char *out, const view *from,
                         int64_t rows, int64_t at, int count, int64_t bytes) {
  vector totals[CHAINS];
  UNROLLED for (int64_t k = 0; k < count; k++) {
    totals[k] = load_part(view_row(from, 0) + at + k * VECTOR_BYTES, bytes);
  }
  for (int64_t row = 1; row < rows; row++) {
    const char *data = view_row(from, row) + at;
    UNROLLED for (int64_t k = 0; k < count; k++) {
      totals[k] = combine(prim, dtype, totals[k], load_part(data + k * VECTOR_BYTES, bytes));
    }
  }
  UNROLLED for (int64_t k = 0; k < count; k++) store_vector(out + at + k * VECTOR_BYTES, totals[k]);
}

INLINE void fold_down(primitive prim, wgops_dtype dtype, char *out, view from, int64_t rows,
                      int64_t columns) {
  int64_t bytes = columns * lane_bytes(dtype), at = 0;
  for (; at + STRIDE <= bytes; at += STRIDE) {
    fold_columns(prim, dtype, out, &from, rows, at, CHAINS, VECTOR_BYTES);
  }
  for (; at < bytes; at += VECTOR_BYTES) {
    fold_columns(prim, dtype, out, &from, rows, at, 1, bytes - at);
  }
}

// ---- Running sums -----------------------------------------------------------------------------

// Moves all that it can of the recent terms into the settled ones, and loses nothing to rounding.
INLINE void settle(wgops_dtype dtype, vector *settled, vector *recent) {
  vector sum = add(dtype, *settled, *recent);
  vector rest = subtract(dtype, *recent, subtract(dtype, sum, *settled));
  *recent = blend(is_nan(dtype, subtract(dtype, rest, rest)), (vector){0}, rest);
  *settled = sum;
}

// The upper half of each group of lanes adds the last of the lower half. Of the ways to scan, this
// crosses between the 16-byte parts of a vector the least.
#define LOWER_SUM(i, words) ((i) & (words) ? ((i) & -(words)) - 1 : WORDS)
#define WIDE_LOWER_SUM(i, words) ((i) & (words) ? ((i) & -(words)) - 2 + (i) % 2 : WORDS)
#define ADD_LOWER(sum, words) \
  v = add(dtype, v, __builtin_shufflevector(v, (vector){0}, EACH_WORD(sum, words)))
#define ADD_SHIFTED(words) \
  (lane_bytes(dtype) == 4 ? (ADD_LOWER(LOWER_SUM, words)) : (ADD_LOWER(WIDE_LOWER_SUM, words)))
#define LAST_LANE(i, words) (WORDS - (words) + (i) % (words))

INLINE vector scan_lanes(wgops_dtype dtype, vector v) {
  if (lane_bytes(dtype) == 4) ADD_LOWER(LOWER_SUM, 1);
  ADD_SHIFTED(2);
  if (WORDS > 4) ADD_SHIFTED(4);
  if (WORDS > 8) ADD_SHIFTED(8);
  return v;
}

INLINE vector last_lane(wgops_dtype dtype, vector v) {
  return lane_bytes(dtype) == 4 ? __builtin_shufflevector(v, v, EACH_WORD(LAST_LANE, 1))
                                : __builtin_shufflevector(v, v, EACH_WORD(LAST_LANE, 2));
}

INLINE vector scan_on(wgops_dtype dtype, vector terms, vector settled, vector *recent) {
  vector sums = scan_lanes(dtype, terms), result = add(dtype, settled, add(dtype, *recent, sums));
  *recent = add(dtype, *recent, last_lane(dtype, sums));
  return result;
}

INLINE void scan_across(wgops_dtype dtype, target to, view from, vector *carries) {
  const int64_t bytes = to.columns * lane_bytes(dtype);
  for (int64_t row = 0; row < to.rows; row++, to.data += to.pitch, carries += 2) {
    const char *data = view_row(&from, row);
    vector settled = carries[0], recent = carries[1];
    int64_t at = 0;
    for (int64_t left = bytes / VECTOR_BYTES; left > 0; left -= LONGEST_CHAIN) {
      for (int64_t i = min64(left, LONGEST_CHAIN); i > 0; i--, at += VECTOR_BYTES) {
        store_vector(to.data + at, scan_on(dtype, load_vector(data + at), settled, &recent));
      }
      settle(dtype, &settled, &recent);
    }
    if (at < bytes) {
      vector rest = load_part(data + at, bytes - at);
      store_part(to.data + at, scan_on(dtype, rest, settled, &recent), bytes - at);
    }
    carries[0] = settled;
    carries[1] = recent;
  }
}

INLINE void scan_down(wgops_dtype dtype, target to, view from, vector *carries) {
  const int64_t bytes = to.columns * lane_bytes(dtype);
  for (int64_t row = 0; row < to.rows; row++, to.data += to.pitch) {
    const char *data = view_row(&from, row);
    vector *carry = carries;
    for (int64_t at = 0; at < bytes; at += VECTOR_BYTES, carry += 2) {
      carry[1] = add(dtype, carry[1], load_part(data + at, bytes - at));
      store_part(to.data + at, add(dtype, carry[0], carry[1]), bytes - at);
    }
  }
  for (int64_t at = 0; at < bytes; at += VECTOR_BYTES, carries += 2) {
    settle(dtype, &carries[0], &carries[1]);
  }
}

// ---- Tables -----------------------------------------------------------------------------------

#define DEFINE_FOLD(T, way, PRIM)                                                              \
  static void way##_##PRIM##_##T(char *out, const view *from, int64_t rows, int64_t columns) { \
    way(PRIM_##PRIM, WGOPS_##T, out, *from, rows, columns);                                    \
  }
#define DEFINE_ORDERED(way, PRIM) \
  EACH_LANE(DEFINE_FOLD, way, PRIM) DEFINE_FOLD(I32, way, PRIM) DEFINE_FOLD(I64, way, PRIM)
#define DEFINE_FOLDS(way)          \
  EACH_LANE(DEFINE_FOLD, way, ADD) \
  EACH_LANE(DEFINE_FOLD, way, MUL) DEFINE_ORDERED(way, MIN) DEFINE_ORDERED(way, MAX)
#define DEFINE_SCAN(T, way)                                                  \
  static void way##_##T(const target *to, const view *from, void *carries) { \
    way(WGOPS_##T, *to, *from, carries);                                     \
  }

DEFINE_FOLDS(fold_across)
DEFINE_FOLDS(fold_down)
EACH_LANE(DEFINE_SCAN, scan_across)
EACH_LANE(DEFINE_SCAN, scan_down)

#define BY_DTYPE(name)                                                            \
  {                                                                               \
    [WGOPS_F32] = name##_F32, [WGOPS_F64] = name##_F64, [WGOPS_I32] = name##_I32, \
    [WGOPS_U32] = name##_U32, [WGOPS_I64] = name##_I64, [WGOPS_U64] = name##_U64  \
  }
#define BY_PRIMITIVE(way)                                                           \
  {                                                                                 \
    [PRIM_ADD] = {LANE_ENTRIES(way##_ADD)}, [PRIM_MUL] = {LANE_ENTRIES(way##_MUL)}, \
    [PRIM_MIN] = BY_DTYPE(way##_MIN), [PRIM_MAX] = BY_DTYPE(way##_MAX)              \
  }

const fold_loops FOR_THIS_ISA(folds) = {
    .reduce = {BY_PRIMITIVE(fold_across), BY_PRIMITIVE(fold_down)},
    .scan = {{LANE_ENTRIES(scan_across)}, {LANE_ENTRIES(scan_down)}},
    .vector_bytes = VECTOR_BYTES,
};
