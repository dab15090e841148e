// Copies of rectangles, with a loop for each way that a view can lie in memory.
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "cpu/simd/loop.h"

typedef U8 vector __attribute__((vector_size(VECTOR_BYTES)));

// Calls an inline function with the element's size as a constant.
#define WITH_SIZE(size, function, ...)        \
  switch (size) {                             \
    case 1: function(__VA_ARGS__, 1); break;  \
    case 2: function(__VA_ARGS__, 2); break;  \
    case 4: function(__VA_ARGS__, 4); break;  \
    default: function(__VA_ARGS__, 8); break; \
  }

// ---- Whole rows -------------------------------------------------------------------------------

// Scattered rows defeat the hardware's prefetcher, so this asks for one that comes later.
INLINE void prefetch_row(const view *from, int64_t row, int64_t rows, int64_t bytes) {
  enum { MOST_BYTES = 1024 };
  if (row >= rows) return;
  const char *data = view_row(from, row);
  for (int64_t at = 0; at < min64(bytes, MOST_BYTES); at += CACHE_LINE)
    __builtin_prefetch(data + at);
}

static int64_t rows_ahead(const target *to, const view *from) {
  enum { BYTES_AHEAD = 2048 };
  return from->rows ? 1 + BYTES_AHEAD / (to->columns * to->size + CACHE_LINE) : to->rows;
}

// Rows of `piece` bytes up to twice that take two moves, which may overlap.
INLINE void copy_short_rows(target to, view from, size_t piece) {
  size_t last = (size_t)(to.columns * to.size) - piece;
  for (int64_t row = 0; row < to.rows; row++, to.data += to.pitch) {
    const char *data = view_row(&from, row);
    memcpy(to.data, data, piece);
    memcpy(to.data + last, data + last, piece);
  }
}

INLINE void copy_line(char *to, const char *from) {
  for (int at = 0; at < CACHE_LINE; at += VECTOR_BYTES) {
    vector part;
    memcpy(&part, from + at, VECTOR_BYTES);
    memcpy(to + at, &part, VECTOR_BYTES);
  }
}

INLINE void stream_line(char *to, const char *from) {
#if defined(__AVX512F__)
  _mm512_stream_si512((void *)to, _mm512_loadu_si512(from));
#elif defined(__AVX2__)
  _mm256_stream_si256((void *)to, _mm256_loadu_si256((const void *)from));
  _mm256_stream_si256((void *)(to + 32), _mm256_loadu_si256((const void *)(from + 32)));
#else
  copy_line(to, from);
#endif
}

static void finish_streaming(void) {
#ifdef __AVX2__
  _mm_sfence();
#endif
}

// Stores between the two ends are aligned.
INLINE void copy_long_rows(target to, view from, bool streams) {
  int64_t bytes = to.columns * to.size, ahead = rows_ahead(&to, &from);
  for (int64_t row = 0; row < to.rows; row++, to.data += to.pitch) {
    prefetch_row(&from, row + ahead, to.rows, bytes);
    const char *data = view_row(&from, row);
    int64_t at = (int64_t)(-(uintptr_t)to.data % CACHE_LINE);
    if (at) streams ? (void)memcpy(to.data, data, (size_t)at) : copy_line(to.data, data);
    for (; at + CACHE_LINE <= bytes; at += CACHE_LINE) {
      streams ? stream_line(to.data + at, data + at) : copy_line(to.data + at, data + at);
    }
    if (at == bytes) continue;
    streams ? (void)memcpy(to.data + at, data + at, (size_t)(bytes - at))
            : copy_line(to.data + bytes - CACHE_LINE, data + bytes - CACHE_LINE);
  }
}

static void copy_rows(const target *to, const view *from) {
  switch (floor_log2((to->columns * to->size - 1) | 1)) {
    case 0: copy_short_rows(*to, *from, 1); break;
    case 1: copy_short_rows(*to, *from, 2); break;
    case 2: copy_short_rows(*to, *from, 4); break;
    case 3: copy_short_rows(*to, *from, 8); break;
    case 4: copy_short_rows(*to, *from, 16); break;
    case 5: copy_short_rows(*to, *from, 32); break;
    default: copy_long_rows(*to, *from, false); break;
  }
}

// ---- Rows of one repeated element -------------------------------------------------------------

INLINE vector splat(const char *element, size_t size) {
  typedef U16 of_u16 __attribute__((vector_size(VECTOR_BYTES)));
  typedef U32 of_u32 __attribute__((vector_size(VECTOR_BYTES)));
  typedef U64 of_u64 __attribute__((vector_size(VECTOR_BYTES)));
  switch (size) {
    case 1: return (vector){0} + *(const U8 *)element;
    case 2: return (vector)((of_u16){0} + *(const U16 *)element);
    case 4: return (vector)((of_u32){0} + *(const U32 *)element);
    default: return (vector)((of_u64){0} + *(const U64 *)element);
  }
}

INLINE void fill_in_pieces(target to, view from, int64_t piece, size_t size) {
  int64_t last = to.columns * (int64_t)size - piece;
  for (int64_t row = 0; row < to.rows; row++, to.data += to.pitch) {
    vector pattern = splat(view_row(&from, row), size);
    int64_t at = 0;
    do {
      memcpy(to.data + at, &pattern, (size_t)piece);
      at += piece;
    } while (piece >= 16 && at < last);
    memcpy(to.data + last, &pattern, (size_t)piece);
  }
}

INLINE void fill_rows(const target *to, const view *from, size_t size) {
  int64_t bytes = to->columns * (int64_t)size;
  if (bytes >= VECTOR_BYTES) {
    fill_in_pieces(*to, *from, VECTOR_BYTES, size);
  } else if (bytes >= 16) {
    fill_in_pieces(*to, *from, 16, size);
  } else if (bytes >= 8) {
    fill_in_pieces(*to, *from, 8, size);
  } else if (bytes >= 4) {
    fill_in_pieces(*to, *from, 4, size);
  } else {
    fill_in_pieces(*to, *from, 2, size);
  }
}

// ---- Single elements --------------------------------------------------------------------------

// One element in each of `count` places; with `offsets`, each is displaced by its own.
typedef struct run {
  char *to;
  const char *from, *offsets;
  int64_t count, to_step, from_step, offset_step;
} run;

INLINE void move_run(run run, size_t size) {
  static const U64 zero;
#pragma GCC unroll 4
  for (int64_t i = 0; i < run.count; i++) {
    I64 offset = run.offsets ? *(const I64 *)(run.offsets + i * run.offset_step) : 0;
    const char *from = run.from + i * run.from_step;
    memcpy(run.to + i * run.to_step, offset == NO_OFFSET ? (const char *)&zero : from + offset,
           size);
  }
}

// Runs go down the columns where rows are very short, or where that keeps the reads closer.
INLINE void move_elements(const target *to, const view *from, const view *offsets, size_t size) {
  bool down = to->rows > to->columns && to->columns < 8;
  down |= to->rows >= 8 && llabs(from->step) > max64(llabs(from->pitch), CACHE_LINE);
  view none = {0};
  const view *by = offsets ? offsets : &none;
  run run = {to->data, from->data, by->data, to->columns, (int64_t)size, from->step, by->step};
  if (down)
    run = (struct run){to->data, from->data, by->data, to->rows, to->pitch, from->pitch, by->pitch};
  for (int64_t i = 0; i < (down ? to->columns : to->rows); i++) {
    move_run(run, size);
    run.to += down ? (int64_t)size : to->pitch;
    run.from += down ? from->step : from->pitch;
    if (offsets) run.offsets += down ? by->step : by->pitch;
  }
}

static void gather(const target *to, const view *from, const view *offsets) {
  if (!offsets->data) __builtin_unreachable();
  WITH_SIZE(to->size, move_elements, to, from, offsets)
}

static void copy_elements(const target *to, const view *from) {
  WITH_SIZE(to->size, move_elements, to, from, NULL)
}

// ---- Transposes -------------------------------------------------------------------------------

enum { SQUARE_BYTES = 16 };
typedef U8 square_row __attribute__((vector_size(SQUARE_BYTES)));

// Where byte `i` comes from, when the elements of one half of two vectors are interleaved.
#define ZIPPED(i, size, half) \
  ((i) / (size) % 2 * 16 + (half)*8 + (i) / (2 * (size)) * (size) + (i) % (size))
#define ZIPPED_4(i, ...)                                                              \
  ZIPPED(i, __VA_ARGS__), ZIPPED((i) + 1, __VA_ARGS__), ZIPPED((i) + 2, __VA_ARGS__), \
      ZIPPED((i) + 3, __VA_ARGS__)
#define ZIP(a, b, ...)                                                              \
  __builtin_shufflevector(a, b, ZIPPED_4(0, __VA_ARGS__), ZIPPED_4(4, __VA_ARGS__), \
                          ZIPPED_4(8, __VA_ARGS__), ZIPPED_4(12, __VA_ARGS__))
#define ZIP_BOTH(out, a, b, size) ((out)[0] = ZIP(a, b, size, 0), (out)[1] = ZIP(a, b, size, 1))

// Interleaving the top rows with the bottom ones, once for each bit of the side, transposes.
INLINE void transpose_square(char *to, int64_t pitch, const char *from, int64_t step, int size) {
  const int side = SQUARE_BYTES / size;
  square_row rows[2][SQUARE_BYTES];
  int now = 0;
#pragma GCC unroll 16
  for (int i = 0; i < side; i++) memcpy(&rows[0][i], from + i * step, SQUARE_BYTES);
#pragma GCC unroll 4
  for (int round = 1; round < side; round *= 2, now ^= 1) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < side / 2; i++) {
      WITH_SIZE(size, ZIP_BOTH, &rows[!now][2 * i], rows[now][i], rows[now][i + side / 2])
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < side; i++) memcpy(to + i * pitch, &rows[now][i], SQUARE_BYTES);
}

// The last square of each row and column overlaps the one before.
INLINE void transpose(target to, view from, int size) {
  const int side = SQUARE_BYTES / size;
  for (int64_t top = 0; top < to.rows; top += side) {
    int64_t row = min64(top, to.rows - side);
    for (int64_t left = 0; left < to.columns; left += side) {
      int64_t column = min64(left, to.columns - side);
      transpose_square(to.data + row * to.pitch + column * size, to.pitch,
                       from.data + row * size + column * from.step, from.step, size);
    }
  }
}

// ---- Choosing ---------------------------------------------------------------------------------

// Makes one row of rows that follow on from each other on both sides.
static target joined(const target *to, const view *from) {
  bool follows = !from->rows && from->pitch == to->columns * from->step;
  if (!follows || to->pitch != to->columns * to->size) return *to;
  return (target){to->data, 0, 1, to->rows * to->columns, to->size};
}

static void copy(const target *rectangle, const view *from) {
  target to = joined(rectangle, from);
  if (from->step == to.size || to.columns == 1) {
    copy_rows(&to, from);
  } else if (from->step == 0) {
    WITH_SIZE(to.size, fill_rows, &to, from)
  } else if (from->pitch == to.size && min64(to.rows, to.columns) * to.size >= SQUARE_BYTES) {
    WITH_SIZE(to.size, transpose, to, *from)
  } else {
    copy_elements(&to, from);
  }
}

static void stream(const target *rectangle, const view *from) {
  enum { SHORTEST_RAGGED_ROW = 1024 };
  target to = joined(rectangle, from);
  int64_t bytes = to.columns * to.size;
  bool whole_lines = ((int64_t)(uintptr_t)to.data | to.pitch | bytes) % CACHE_LINE == 0;
  if (from->step == to.size && (whole_lines || bytes >= SHORTEST_RAGGED_ROW)) {
    copy_long_rows(to, *from, true);
  } else {
    copy(&to, from);
  }
}

// ---- Elements under a byte --------------------------------------------------------------------

INLINE void unpack_bits(U8 *restrict to, const U8 *from, int64_t bytes, int bits) {
  for (int64_t i = 0; i < bytes; i++) {
    for (int k = 0; k < 8 / bits; k++) {
      to[i * (8 / bits) + k] = (U8)(from[i] >> k * bits & ((1 << bits) - 1));
    }
  }
}

INLINE void pack_bits(U8 *restrict to, const U8 *from, int64_t bytes, int bits) {
  for (int64_t i = 0; i < bytes; i++) {
    U8 byte = 0;
    for (int k = 0; k < 8 / bits; k++) byte |= (U8)(from[i * (8 / bits) + k] << k * bits);
    to[i] = byte;
  }
}

static void unpack(U8 *restrict to, const U8 *from, int64_t bytes, int bits) {
  bits == 4 ? unpack_bits(to, from, bytes, 4) : unpack_bits(to, from, bytes, 2);
}

static void pack(U8 *restrict to, const U8 *from, int64_t bytes, int bits) {
  bits == 4 ? pack_bits(to, from, bytes, 4) : pack_bits(to, from, bytes, 2);
}

// ---- The ceiling ------------------------------------------------------------------------------

INLINE void mix_groups(char *to, int64_t writes, const char *from, int64_t reads, bool streams) {
  enum { GROUP = 4, PARTS = CACHE_LINE / VECTOR_BYTES };
  vector mixed[PARTS] = {0};
  int64_t lead = 0;  // How far reading is ahead of writing, in proportion.
  for (int64_t read = 0, written = 0; read < reads || written < writes;) {
    if (read < reads && lead <= 0) {
      for (int64_t end = min64(read + GROUP, reads); read < end; read++) {
        for (int k = 0; k < PARTS; k++) mixed[k] ^= ((const vector *)from)[read * PARTS + k];
      }
      lead += writes;
    } else {
      for (int64_t end = min64(written + GROUP, writes); written < end; written++) {
        (streams ? stream_line : copy_line)(to + written * CACHE_LINE, (const char *)mixed);
      }
      lead -= reads;
    }
  }
  volatile vector kept;
  for (int k = 0; k < PARTS; k++) kept = mixed[k];
  (void)kept;
}

static void mix_lines(char *to, int64_t writes, const char *from, int64_t reads, bool streams) {
  streams ? mix_groups(to, writes, from, reads, true) : mix_groups(to, writes, from, reads, false);
  if (streams) finish_streaming();
}

const move_loops FOR_THIS_ISA(moves) = {copy,   stream, finish_streaming, gather,
                                        unpack, pack,   mix_lines};
