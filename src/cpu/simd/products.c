// The innermost part of a matrix product, whose sums stay in registers.
#include "core/numbers.h"
#include "cpu/simd/vector.h"

// The sums, a row of the panel and a broadcast element take 15 of 16 registers, or 29 of 32.
enum { VECTORS = VECTOR_BYTES == 64 ? 4 : 2, PANEL_BYTES = VECTORS * VECTOR_BYTES };

// ---- By panels --------------------------------------------------------------------------------

INLINE void multiply_panel(wgops_dtype dtype, const product *p, char *out, const char *left,
                           const char *right, int rows, int vectors) {
  vector sums[STRIP_ROWS][VECTORS], row[VECTORS];
  UNROLLED for (int i = 0; i < rows; i++) {
    UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] = (vector){0};
  }
  const int64_t left_pitch = p->left.pitch, right_pitch = p->right.pitch;
#pragma GCC unroll 4
  for (int64_t k = p->depth; k; k--, left += lane_bytes(dtype), right += right_pitch) {
    UNROLLED for (int64_t j = 0; j < vectors; j++) row[j] = load_vector(right + j * VECTOR_BYTES);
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

INLINE void multiply_strip(wgops_dtype dtype, const product *p, upcoming *next, int64_t top,
                           int rows) {
  const char *left = p->left.data + top * p->left.pitch, *right = p->right.data;
  char *out = p->out.data + top * p->out.pitch;
  int64_t bytes = p->out.columns * lane_bytes(dtype);
  for (; bytes > PANEL_BYTES / 2;
       bytes -= PANEL_BYTES, out += PANEL_BYTES, right += p->panel_pitch) {
    prefetch_some(next);
    multiply_panel(dtype, p, out, left, right, rows, VECTORS);
  }
  if (bytes > 0) multiply_panel(dtype, p, out, left, right, rows, VECTORS / 2);
}

INLINE void by_panels(wgops_dtype dtype, const product *p, upcoming *next) {
  for (int64_t top = 0; top < p->out.rows; top += STRIP_ROWS) {
    switch (p->out.rows - top) {
      case 1: multiply_strip(dtype, p, next, top, 1); break;
      case 2: multiply_strip(dtype, p, next, top, 2); break;
      case 3: multiply_strip(dtype, p, next, top, 3); break;
      case 4: multiply_strip(dtype, p, next, top, 4); break;
      case 5: multiply_strip(dtype, p, next, top, 5); break;
      default: multiply_strip(dtype, p, next, top, STRIP_ROWS); break;
    }
  }
}

// ---- By dot products --------------------------------------------------------------------------

enum { DOT_ROWS = 2, DOT_COLUMNS = 4 };

typedef vector dot_sums[DOT_ROWS][DOT_COLUMNS];

INLINE void add_products(wgops_dtype dtype, const product *p, dot_sums sums, const char *left,
                         const char *right, int rows, int columns, int64_t bytes) {
  vector factors[DOT_ROWS];
  UNROLLED for (int i = 0; i < rows; i++) factors[i] = load_part(left + i * p->left.pitch, bytes);
  UNROLLED for (int j = 0; j < columns; j++) {
    vector column = load_part(right + j * p->right.pitch, bytes);
    UNROLLED for (int i = 0; i < rows; i++) {
      sums[i][j] = multiply_add(dtype, factors[i], column, sums[i][j]);
    }
  }
}

INLINE void dot_block(wgops_dtype dtype, const product *p, int64_t top, int64_t first, int rows,
                      int columns) {
  const int64_t size = lane_bytes(dtype), bytes = p->depth * size;
  const char *left = p->left.data + top * p->left.pitch;
  const char *right = p->right.data + first * p->right.pitch;
  char *out = p->out.data + top * p->out.pitch + first * size;
  dot_sums sums = {0};
  int64_t at = 0;
  for (; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES) {
    add_products(dtype, p, sums, left + at, right + at, rows, columns, VECTOR_BYTES);
  }
  if (at < bytes) add_products(dtype, p, sums, left + at, right + at, rows, columns, bytes - at);
  UNROLLED for (int i = 0; i < rows; i++) {
    UNROLLED for (int j = 0; j < columns; j++) {
      char *to = out + i * p->out.pitch + j * size;
      if (p->adds) sums[i][j] = add(dtype, sums[i][j], load_part(to, size));
      store_combined(PRIM_ADD, dtype, to, sums[i][j]);
    }
  }
}

INLINE void dot_columns(wgops_dtype dtype, const product *p, int64_t first, int columns) {
  int64_t top = 0;
  for (; top + DOT_ROWS <= p->out.rows; top += DOT_ROWS) {
    dot_block(dtype, p, top, first, DOT_ROWS, columns);
  }
  if (top < p->out.rows) dot_block(dtype, p, top, first, 1, columns);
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
EACH_LANE(DEFINE_PRODUCT, by_dots, &p)

const product_loops FOR_THIS_ISA(products) = {BY_LANE(by_panels), BY_LANE(by_dots), PANEL_BYTES};
