// The innermost part of a matrix product, whose sums stay in registers.
#include "core/numbers.h"
#include "cpu/simd/vector.h"

// The sums, a row of the panel and a broadcast element take 15 of 16 registers, or 29 of 32.
enum { VECTORS = VECTOR_BYTES == 64 ? 4 : 2, PANEL_BYTES = VECTORS * VECTOR_BYTES };

// In these functions a `dtype` of F16 is that of the right matrix alone, and the rest is F32.
INLINE wgops_dtype of_sums(wgops_dtype dtype) { return dtype == WGOPS_F16 ? WGOPS_F32 : dtype; }

// `at` and `bytes` are as they would be in the dtype of the sums.
INLINE const char *right_at(wgops_dtype dtype, const char *row, int64_t at) {
  return row + (dtype == WGOPS_F16 ? at / 2 : at);
}

INLINE vector load_right(wgops_dtype dtype, const char *from) {
#ifdef X86
  if (dtype == WGOPS_F16) return X86(cvtph_ps)(*(const halves *)from);
#endif
  (void)dtype;
  return load_vector(from);
}

// ---- By panels --------------------------------------------------------------------------------

enum { MOST_VECTORS = 8, BYTES_AHEAD = 2 * CACHE_LINE };

INLINE void multiply_panel(wgops_dtype right_dtype, const product *p, char *out, const char *left,
                           const char *right, int rows, int vectors, bool prefetches) {
  const wgops_dtype dtype = of_sums(right_dtype);
  vector sums[STRIP_ROWS][MOST_VECTORS], row[MOST_VECTORS];
  UNROLLED for (int i = 0; i < rows; i++) {
    UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] = (vector){0};
  }
  const int64_t left_pitch = p->left.pitch, right_pitch = p->right.pitch;
#pragma GCC unroll 4
  for (int64_t k = p->depth; k; k--, left += lane_bytes(dtype), right += right_pitch) {
    UNROLLED for (int64_t j = 0; j < vectors; j++) {
      const char *from = right_at(right_dtype, right, j * VECTOR_BYTES);
      if (prefetches && (from - right) % CACHE_LINE == 0) __builtin_prefetch(from + BYTES_AHEAD);
      row[j] = load_right(right_dtype, from);
    }
    UNROLLED for (int i = 0; i < rows; i++) {
      vector factor = broadcast(dtype, left + i * left_pitch);
      UNROLLED for (int j = 0; j < vectors; j++) {
        sums[i][j] = multiply_add(dtype, factor, row[j], sums[i][j]);
      }
    }
  }
  UNROLLED for (int i = 0; i < rows; i++, out += p->out.pitch) {
    UNROLLED for (int64_t j = 0; j < vectors; j++) {
      char *to = out + j * VECTOR_BYTES;
      store_vector(to, p->adds ? add(dtype, sums[i][j], load_vector(to)) : sums[i][j]);
    }
  }
}

INLINE void prefetch_some(upcoming *next) {
  for (int64_t i = min64(next->rows, next->rows_per_panel); i > 0; i--) {
    for (int64_t at = 0; at < next->bytes; at += CACHE_LINE) {
      __builtin_prefetch(next->data + at, 0, 2);
    }
    next->data += next->pitch;
    next->rows--;
  }
}

INLINE void strip_of_panels(wgops_dtype dtype, const product *p, upcoming *next, char *out,
                            const char *left, int rows) {
  const char *right = p->right.data;
  int64_t bytes = p->out.columns * lane_bytes(dtype);
  for (; bytes > PANEL_BYTES / 2;
       bytes -= PANEL_BYTES, out += PANEL_BYTES, right += p->depth * PANEL_BYTES) {
    prefetch_some(next);
    multiply_panel(dtype, p, out, left, right, rows, VECTORS, false);
  }
  if (bytes > 0) multiply_panel(dtype, p, out, left, right, rows, VECTORS / 2, false);
}

// The fewer the rows, the more columns it takes to keep enough sums going.
INLINE void strip_of_rows(wgops_dtype dtype, const product *p, const upcoming *next, char *out,
                          const char *left, int rows) {
  const int vectors = rows == 1 ? MOST_VECTORS : rows == 2 ? 4 : VECTORS;
  const int64_t bytes = p->out.columns * lane_bytes(dtype), wide = (int64_t)vectors * VECTOR_BYTES;
  (void)next;
  int64_t at = 0;
  for (; at + wide <= bytes; at += wide) {
    multiply_panel(dtype, p, out + at, left, right_at(dtype, p->right.data, at), rows, vectors,
                   true);
  }
  for (; at < bytes; at += PANEL_BYTES / 2) {
    multiply_panel(dtype, p, out + at, left, right_at(dtype, p->right.data, at), rows, VECTORS / 2,
                   false);
  }
}

#define BY_STRIPS(strip)                                            \
  for (int64_t top = 0; top < p->out.rows; top += STRIP_ROWS) {     \
    char *out = p->out.data + top * p->out.pitch;                   \
    const char *left = p->left.data + top * p->left.pitch;          \
    switch (p->out.rows - top) {                                    \
      case 1: strip(dtype, p, next, out, left, 1); break;           \
      case 2: strip(dtype, p, next, out, left, 2); break;           \
      case 3: strip(dtype, p, next, out, left, 3); break;           \
      case 4: strip(dtype, p, next, out, left, 4); break;           \
      case 5: strip(dtype, p, next, out, left, 5); break;           \
      default: strip(dtype, p, next, out, left, STRIP_ROWS); break; \
    }                                                               \
  }

INLINE void by_panels(wgops_dtype dtype, const product *p, upcoming *next) {
  BY_STRIPS(strip_of_panels);
}

INLINE void by_rows(wgops_dtype dtype, const product *p, const upcoming *next) {
  BY_STRIPS(strip_of_rows);
}

// ---- By dot products --------------------------------------------------------------------------

enum { DOT_ROWS = 3, DOT_COLUMNS = 4 };

typedef vector dot_sums[DOT_ROWS][DOT_COLUMNS];

// Only whole vectors of float16 can be read.
INLINE void add_products(wgops_dtype dtype, const product *p, dot_sums sums, const char *left,
                         const char *right, int rows, int columns, int64_t bytes) {
  vector factors[DOT_ROWS];
  UNROLLED for (int i = 0; i < rows; i++) factors[i] = load_part(left + i * p->left.pitch, bytes);
  UNROLLED for (int j = 0; j < columns; j++) {
    const char *from = right + j * p->right.pitch;
    vector column = dtype == WGOPS_F16 ? load_right(dtype, from) : load_part(from, bytes);
    UNROLLED for (int i = 0; i < rows; i++) {
      sums[i][j] = multiply_add(of_sums(dtype), factors[i], column, sums[i][j]);
    }
  }
}

INLINE void dot_block(wgops_dtype dtype, const product *p, int64_t top, int64_t first, int rows,
                      int columns) {
  const int64_t size = lane_bytes(dtype), bytes = p->depth * size;
  const char *left = p->left.data + top * p->left.pitch;
  const char *right = p->right.data + first * p->right.pitch;
  char *out = p->out.data + top * p->out.pitch + first * size;
  const char *later = right + (columns + top / DOT_ROWS % columns) * p->right.pitch;
  dot_sums sums = {0};
  int64_t at = 0;
  for (; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES) {
    if (rows > 1) __builtin_prefetch(right_at(dtype, later, at), 0, 2);
    add_products(dtype, p, sums, left + at, right_at(dtype, right, at), rows, columns,
                 VECTOR_BYTES);
  }
  if (at < bytes && dtype != WGOPS_F16)
    add_products(dtype, p, sums, left + at, right + at, rows, columns, bytes - at);
  UNROLLED for (int i = 0; i < rows; i++) {
    UNROLLED for (int j = 0; j < columns; j++) {
      char *to = out + i * p->out.pitch + j * size;
      if (p->adds) sums[i][j] = add(of_sums(dtype), sums[i][j], load_part(to, size));
      store_combined(PRIM_ADD, of_sums(dtype), to, sums[i][j]);
    }
  }
}

INLINE void dot_columns(wgops_dtype dtype, const product *p, int64_t first, int columns) {
  int64_t top = 0;
  for (; top + DOT_ROWS <= p->out.rows; top += DOT_ROWS) {
    dot_block(dtype, p, top, first, DOT_ROWS, columns);
  }
  if (top + 2 == p->out.rows) dot_block(dtype, p, top, first, 2, columns);
  if (top + 1 == p->out.rows) dot_block(dtype, p, top, first, 1, columns);
}

INLINE void by_dots(wgops_dtype dtype, const product *p) {
  int64_t first = 0;
  for (; first + DOT_COLUMNS <= p->out.columns; first += DOT_COLUMNS) {
    dot_columns(dtype, p, first, DOT_COLUMNS);
  }
  for (; first < p->out.columns; first++) dot_columns(dtype, p, first, 1);
}

// The copy of the product is one that no store can change.
#define DEFINE_PRODUCT(T, way, ...)                             \
  static void way##_##T(const product *given, upcoming *next) { \
    const product p = *given;                                   \
    (void)next;                                                 \
    way(WGOPS_##T, __VA_ARGS__);                                \
  }

EACH_LANE(DEFINE_PRODUCT, by_panels, &p, next)
EACH_LANE(DEFINE_PRODUCT, by_rows, &p, next)
EACH_LANE(DEFINE_PRODUCT, by_dots, &p)
#ifdef X86
DEFINE_PRODUCT(F16, by_rows, &p, next)
DEFINE_PRODUCT(F16, by_dots, &p)
#define WITH_HALVES(way) [WGOPS_F16] = way##_F16
#else
#define WITH_HALVES(way)
#endif

const product_loops FOR_THIS_ISA(products) = {
    {[PACKED] = {LANE_ENTRIES(by_panels)},
     [BY_ROWS] = {LANE_ENTRIES(by_rows), WITH_HALVES(by_rows)},
     [BY_COLUMNS] = {LANE_ENTRIES(by_dots), WITH_HALVES(by_dots)}},
    PANEL_BYTES};
