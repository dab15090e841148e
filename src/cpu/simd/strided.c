#include "cpu/simd/strided.h"

#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"

// ---- Single elements --------------------------------------------------------------------------

// One element from each of `count` places, displaced by a position each if there are any.
typedef struct run {
  char *to;
  const char *from, *positions;
  int64_t count, to_step, from_step, position_step, stride;
  int64_t ahead;  // If set, what lies this far past each is prefetched.
} run;

INLINE void move_run(run run, bool gathers, size_t size) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < run.count; i++) {
    U32 position = gathers ? *(const U32 *)(run.positions + i * run.position_step) : 0;
    char *to = run.to + i * run.to_step;
    if (__builtin_expect(position == NOWHERE, false)) {
      memset(to, 0, size);
    } else {
      const char *from = run.from + i * run.from_step + position * run.stride;
      if (run.ahead) __builtin_prefetch(from + run.ahead, 0, 2);
      memcpy(to, from, size);
    }
  }
}

// The commonest gather, from within one row. Positions that count up, as padding's do, are copied
// together. Scattered reads hide the next row from the hardware's prefetcher, so it is asked for.
INLINE void gather_in_row(run run, const char *next_row, size_t size) {
  enum { GROUP = 16 };
  const int64_t next = (int64_t)size;
  const U32 *positions = (const U32 *)run.positions;
  for (int64_t i = 0; i < run.count; i += GROUP) {
    const U32 *group = positions + i;
    bool is_whole = i + GROUP <= run.count;
    U32 breaks =
        !is_whole || (U64)group[0] + GROUP - 1 != group[GROUP - 1] || group[GROUP - 1] == NOWHERE;
    if (!breaks) {
      for (U32 k = 0; k < GROUP; k++) breaks |= group[k] ^ (group[0] + k);
    }
    __builtin_prefetch(next_row + i * next);
    struct run part = {
        run.to + i * next, run.from, (const char *)group, GROUP, next, 0, 4, next, 0};
    if (!breaks) {
      memcpy(part.to, run.from + group[0] * next, GROUP * size);
    } else if (is_whole) {
      move_run(part, true, size);
    } else {
      part.count = run.count - i;
      move_run(part, true, size);
    }
  }
}

INLINE void move_across(const target *to, const view *from, const view *positions, int64_t stride,
                        bool gathers, size_t size) {
  const int64_t next = (int64_t)size;
  for (int64_t row = 0; row < to->rows; row++) {
    run run = {to->data + row * to->pitch,
               view_row(from, row),
               view_row(positions, row),
               to->columns,
               next,
               from->step,
               positions->step,
               stride,
               0};
    if (!run.from) {
      memset(run.to, 0, (size_t)to->columns * size);
    } else if (gathers && !run.from_step && run.position_step == 4 && stride == next) {
      gather_in_row(run, run.from + (from->pitch ? from->pitch : to->columns * next), size);
    } else {
      move_run(run, gathers, size);
    }
  }
}

INLINE void move_down(const target *to, const view *from, const view *positions, int64_t stride,
                      bool gathers, size_t size) {
  const int64_t ahead = gathers && llabs(from->step) > CACHE_LINE ? from->step : 0;
  for (int64_t column = 0; column < to->columns; column++) {
    move_run((run){to->data + column * (int64_t)size, from->data + column * from->step,
                   positions->data + column * positions->step, to->rows, to->pitch, from->pitch,
                   positions->pitch, stride, ahead},
             gathers, size);
  }
}

// Runs go down the columns where rows are very short, or where that keeps the reads closer.
INLINE void move_elements(const target *to, const view *from, const view *positions, int64_t stride,
                          bool gathers, size_t size) {
  bool is_narrow = to->rows > to->columns && to->columns < 8;
  bool is_transposed = to->rows >= 8 && llabs(from->step) > max64(llabs(from->pitch), CACHE_LINE);
  if (!from->rows && !positions->rows && (is_narrow || is_transposed)) {
    move_down(to, from, positions, stride, gathers, size);
  } else {
    move_across(to, from, positions, stride, gathers, size);
  }
}

void gather_by_position(const target *to, const view *from, const view *positions, int64_t stride) {
  WITH_SIZE(to->size, move_elements, to, from, positions, stride, true)
}

static void copy_elements(const target *to, const view *from) {
  WITH_SIZE(to->size, move_elements, to, from, from, 0, false)
}

// ---- Transposes -------------------------------------------------------------------------------

// Wide vectors take two squares side by side, since their shuffles keep to 16 bytes.
enum { SQUARE_BYTES = 16, SQUARES = VECTOR_BYTES > 16 ? 2 : 1 };
typedef U8 square_row __attribute__((vector_size(SQUARES * SQUARE_BYTES)));
typedef square_row loose_row __attribute__((aligned(1), may_alias));

// Where byte `i` of a square comes from, when the elements of one half of two rows are interleaved.
#define ZIPPED(i, size, half, square)                                              \
  ((i) / (size) % 2 * (int)sizeof(square_row) + (square)*SQUARE_BYTES + (half)*8 + \
   (i) / (2 * (size)) * (size) + (i) % (size))
#define ZIPPED_4(i, ...)                                                              \
  ZIPPED(i, __VA_ARGS__), ZIPPED((i) + 1, __VA_ARGS__), ZIPPED((i) + 2, __VA_ARGS__), \
      ZIPPED((i) + 3, __VA_ARGS__)
#define ZIPPED_16(...)                                                          \
  ZIPPED_4(0, __VA_ARGS__), ZIPPED_4(4, __VA_ARGS__), ZIPPED_4(8, __VA_ARGS__), \
      ZIPPED_4(12, __VA_ARGS__)
#if VECTOR_BYTES > 16
#define ZIP(a, b, ...) \
  __builtin_shufflevector(a, b, ZIPPED_16(__VA_ARGS__, 0), ZIPPED_16(__VA_ARGS__, 1))
#define LOAD_SQUARE_ROW(first, second) \
  (square_row) _mm256_loadu2_m128i((const void *)(second), (const void *)(first))
#else
#define ZIP(a, b, ...) __builtin_shufflevector(a, b, ZIPPED_16(__VA_ARGS__, 0))
#define LOAD_SQUARE_ROW(first, second) *(const loose_row *)(first)
#endif
#define ZIP_BOTH(out, a, b, size) ((out)[0] = ZIP(a, b, size, 0), (out)[1] = ZIP(a, b, size, 1))

// Interleaving the top rows with the bottom ones, once for each bit of the side, transposes.
INLINE void transpose_square(char *to, int64_t pitch, const char *from, int64_t step, int squares,
                             int size) {
  const int side = SQUARE_BYTES / size;
  square_row rows[2][SQUARE_BYTES];
  int now = 0;
#pragma GCC unroll 16
  for (int i = 0; i < side; i++) {
    rows[0][i] = LOAD_SQUARE_ROW(from + i * step, from + (i + (squares - 1) * side) * step);
  }
#pragma GCC unroll 4
  for (int round = 1; round < side; round *= 2, now ^= 1) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < side / 2; i++) {
      WITH_SIZE(size, ZIP_BOTH, &rows[!now][2 * i], rows[now][i], rows[now][i + side / 2])
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < side; i++) {
    square_row row = rows[now][i];
    if (squares == SQUARES)
      *(loose_row *)(to + i * pitch) = row;
    else
      memcpy(to + i * pitch, &row, SQUARE_BYTES);
  }
}

// The last square of each row and column overlaps the one before.
INLINE void transpose_by(target to, view from, int squares, int size) {
  const int side = SQUARE_BYTES / size, width = squares * side;
  // Columns that are close together are one stream, which needs less help, and from further off.
  const bool is_dense = from.step > 0 && from.step <= CACHE_LINE;
  const int64_t ahead = is_dense ? 32 * CACHE_LINE : 2 * CACHE_LINE;
  for (int64_t left = 0; left < to.columns; left += width) {
    int64_t column = min64(left, to.columns - width);
    for (int i = 0; i < width; i += 1 + is_dense)
      __builtin_prefetch(from.data + (column + i) * from.step + ahead);
    for (int64_t top = 0; top < to.rows; top += side) {
      int64_t row = min64(top, to.rows - side);
      transpose_square(to.data + row * to.pitch + column * size, to.pitch,
                       from.data + row * size + column * from.step, from.step, squares, size);
    }
  }
}

INLINE void transpose_squares(target to, view from, int size) {
  to.columns *size >= (int64_t)sizeof(square_row) ? transpose_by(to, from, SQUARES, size)
                                                  : transpose_by(to, from, 1, size);
}

static bool is_transposed(const target *to, const view *from) {
  return from->pitch == to->size && min64(to->rows, to->columns) * to->size >= SQUARE_BYTES;
}

// Strips go through a buffer, so that each cache line on either side is visited once. Lines that
// are a power of two apart would evict each other between visits.
static void transpose(const target *to, const view *from, bool streams) {
  enum { STRIP_BYTES = 16384 };
  _Alignas(CACHE_LINE) char strip[STRIP_BYTES + CACHE_LINE * CACHE_LINE];
  const move_loops *moves = &FOR_THIS_ISA(moves);
  int64_t size = to->size, rows = min64(CACHE_LINE / size, to->rows);
  int64_t columns = min64(STRIP_BYTES / CACHE_LINE, to->columns);
  bool is_staged = streams || to->pitch % (2 * size * CACHE_LINE) == 0;
  target staged = {strip, round_up(columns * size, CACHE_LINE) | CACHE_LINE, rows, columns,
                   to->size};
  for (int64_t left = 0; left < to->columns; left += columns) {
    for (int64_t top = 0; top < to->rows; top += rows) {
      int64_t row = min64(top, to->rows - rows), column = min64(left, to->columns - columns);
      view source = {from->data + row * size + column * from->step, size, from->step, NULL};
      target part = {to->data + row * to->pitch + column * size, to->pitch, rows, columns,
                     to->size};
      WITH_SIZE(size, transpose_squares, is_staged ? staged : part, source)
      if (is_staged)
        (streams ? moves->stream : moves->copy)(&part, &(view){strip, staged.pitch, size, NULL});
    }
  }
}

// ---- Short strides ----------------------------------------------------------------------------

// With a constant stride, the compiler makes shuffles of these.
#define SHUFFLE_LOOPS(T)                                                                     \
  INLINE void take_every_##T(T *restrict to, const T *from, int64_t count, int64_t stride) { \
    for (int64_t i = 0; i < count; i++) to[i] = from[i * stride];                            \
  }                                                                                          \
  INLINE void interleave_##T(T *restrict to, const T *from, int64_t count, int64_t step,     \
                             int64_t ways) {                                                 \
    for (int64_t i = 0; i < count; i++) {                                                    \
      for (int64_t k = 0; k < ways; k++) to[i * ways + k] = from[k * step + i];              \
    }                                                                                        \
  }

SHUFFLE_LOOPS(U8)
SHUFFLE_LOOPS(U16)
SHUFFLE_LOOPS(U32)

#define BY_TYPE(size, function, to, from, ...)                                   \
  ((size) == 1   ? function##_U8((U8 *)(to), (const U8 *)(from), __VA_ARGS__)    \
   : (size) == 2 ? function##_U16((U16 *)(to), (const U16 *)(from), __VA_ARGS__) \
                 : function##_U32((U32 *)(to), (const U32 *)(from), __VA_ARGS__))

// These two return false, having done nothing, if they have no loop for the layout.
static bool copy_every_few(const target *to, const view *from) {
  if (to->size > 4 || to->columns < 16) return false;
  int64_t stride = from->step / to->size;
  for (int64_t row = 0; row < to->rows; row++) {
    char *out = to->data + row * to->pitch;
    const char *in = view_row(from, row);
    const char *later = view_row(from, min64(row + 1, to->rows - 1));
    for (int64_t at = 0; at < min64(to->columns * from->step, 4096); at += CACHE_LINE)
      __builtin_prefetch(later + at);
    switch (stride) {
      case -1: BY_TYPE(to->size, take_every, out, in, to->columns, -1); break;
      case 2: BY_TYPE(to->size, take_every, out, in, to->columns, 2); break;
      case 3: BY_TYPE(to->size, take_every, out, in, to->columns, 3); break;
      default: return false;
    }
  }
  return true;
}

static bool copy_interleaved(const target *to, const view *from) {
  if (to->size > 4 || from->pitch != to->size || to->pitch != to->columns * to->size) return false;
  int64_t step = from->step / to->size;
  switch (to->columns) {
    case 2: BY_TYPE(to->size, interleave, to->data, from->data, to->rows, step, 2); return true;
    case 3: BY_TYPE(to->size, interleave, to->data, from->data, to->rows, step, 3); return true;
    case 4: BY_TYPE(to->size, interleave, to->data, from->data, to->rows, step, 4); return true;
    default: return false;
  }
}

void copy_strided(const target *to, const view *from, bool streams) {
  if (is_transposed(to, from)) {
    transpose(to, from, streams);
  } else if (!copy_every_few(to, from) && !copy_interleaved(to, from)) {
    copy_elements(to, from);
  }
}
