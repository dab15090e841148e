// Copies of rectangles, with a loop for each way that a view can lie in memory.
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "cpu/simd/loop.h"

typedef U8 vector __attribute__((vector_size(VECTOR_BYTES)));
typedef U8 loose_vector __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));

// Calls an inline function with the element's size as a constant.
#define WITH_SIZE(size, function, ...)        \
  switch (size) {                             \
    case 1: function(__VA_ARGS__, 1); break;  \
    case 2: function(__VA_ARGS__, 2); break;  \
    case 4: function(__VA_ARGS__, 4); break;  \
    default: function(__VA_ARGS__, 8); break; \
  }

// ---- Whole rows -------------------------------------------------------------------------------

// Compilers split a plain memcpy into narrower moves than the processor has.
INLINE void copy_piece(char *to, const char *from, size_t bytes) {
  if (bytes < VECTOR_BYTES) {
    memcpy(to, from, bytes);
    return;
  }
  for (size_t at = 0; at < bytes; at += VECTOR_BYTES) {
    *(loose_vector *)(to + at) = *(const loose_vector *)(from + at);
  }
}

INLINE void copy_line(char *to, const char *from) { copy_piece(to, from, CACHE_LINE); }

// Rows of `piece` bytes up to twice that take two moves, which may overlap.
INLINE void copy_short_rows(target to, view from, size_t piece) {
  size_t last = (size_t)(to.columns * to.size) - piece;
  if (!last && !from.rows) {
#pragma GCC unroll 4
    for (int64_t row = 0; row < to.rows; row++) {
      copy_piece(to.data + row * to.pitch, from.data + row * from.pitch, piece);
    }
    return;
  }
  for (int64_t row = 0; row < to.rows; row++, to.data += to.pitch) {
    const char *data = view_row(&from, row);
    copy_piece(to.data, data, piece);
    if (last) copy_piece(to.data + last, data + last, piece);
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
  int64_t bytes = to.columns * to.size;
  for (int64_t row = 0; row < to.rows; row++, to.data += to.pitch) {
    view_prefetch(&from, row, to.rows);
    const char *data = view_row(&from, row);
    int64_t at = (int64_t)(-(uintptr_t)to.data % CACHE_LINE);
    if (at) streams ? (void)memcpy(to.data, data, (size_t)at) : copy_line(to.data, data);
#pragma GCC unroll 2
    for (; at + CACHE_LINE <= bytes; at += CACHE_LINE) {
      streams ? stream_line(to.data + at, data + at) : copy_line(to.data + at, data + at);
    }
    if (at == bytes) continue;
    streams ? (void)memcpy(to.data + at, data + at, (size_t)(bytes - at))
            : copy_line(to.data + bytes - CACHE_LINE, data + bytes - CACHE_LINE);
  }
}

static void copy_rows(const target *to, const view *from) {
  switch (floor_log2(to->columns * to->size)) {
    case 0: copy_short_rows(*to, *from, 1); break;
    case 1: copy_short_rows(*to, *from, 2); break;
    case 2: copy_short_rows(*to, *from, 4); break;
    case 3: copy_short_rows(*to, *from, 8); break;
    case 4: copy_short_rows(*to, *from, 16); break;
    case 5: copy_short_rows(*to, *from, 32); break;
    case 6: copy_short_rows(*to, *from, 64); break;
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
      copy_piece(to.data + at, (const char *)&pattern, (size_t)piece);
      at += piece;
    } while (piece >= 16 && at < last);
    copy_piece(to.data + last, (const char *)&pattern, (size_t)piece);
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

// One element from each of `count` places, displaced by a position each if there are any.
typedef struct run {
  char *to;
  const char *from, *positions;
  int64_t count, to_step, from_step, position_step, stride;
} run;

INLINE void move_run(run run, bool gathers, size_t size) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < run.count; i++) {
    U32 position = gathers ? *(const U32 *)(run.positions + i * run.position_step) : 0;
    char *to = run.to + i * run.to_step;
    if (__builtin_expect(position == NOWHERE, false)) {
      memset(to, 0, size);
    } else {
      memcpy(to, run.from + i * run.from_step + position * run.stride, size);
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
               stride};
    if (!run.from) {
      memset(run.to, 0, (size_t)to->columns * size);
    } else if (gathers && !run.from_step && run.position_step == 4 && stride == next) {
      // The commonest case, with its constants in sight.
      move_run((struct run){run.to, run.from, run.positions, run.count, next, 0, 4, next}, true,
               size);
    } else {
      move_run(run, gathers, size);
    }
  }
}

INLINE void move_down(const target *to, const view *from, const view *positions, int64_t stride,
                      bool gathers, size_t size) {
  for (int64_t column = 0; column < to->columns; column++) {
    move_run((run){to->data + column * (int64_t)size, from->data + column * from->step,
                   positions->data + column * positions->step, to->rows, to->pitch, from->pitch,
                   positions->pitch, stride},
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

static void gather(const target *to, const view *from, const view *positions, int64_t stride) {
  WITH_SIZE(to->size, move_elements, to, from, positions, stride, true)
}

static void copy_elements(const target *to, const view *from) {
  WITH_SIZE(to->size, move_elements, to, from, from, 0, false)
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
INLINE void transpose_squares(target to, view from, int size) {
  enum { BYTES_AHEAD = 2 * CACHE_LINE };
  const int side = SQUARE_BYTES / size;
  for (int64_t left = 0; left < to.columns; left += side) {
    int64_t column = min64(left, to.columns - side);
    for (int i = 0; i < side; i++)
      __builtin_prefetch(from.data + (column + i) * from.step + BYTES_AHEAD);
    for (int64_t top = 0; top < to.rows; top += side) {
      int64_t row = min64(top, to.rows - side);
      transpose_square(to.data + row * to.pitch + column * size, to.pitch,
                       from.data + row * size + column * from.step, from.step, size);
    }
  }
}

static void copy(const target *rectangle, const view *from);

static bool is_transposed(const target *to, const view *from) {
  return from->pitch == to->size && from->step &&
         min64(to->rows, to->columns) * to->size >= SQUARE_BYTES;
}

// Strips go through a buffer, so that each cache line on either side is visited once. Lines that
// are a power of two apart would evict each other between visits.
static void transpose(const target *to, const view *from,
                      void (*write)(const target *, const view *)) {
  enum { STRIP_BYTES = 16384 };
  _Alignas(CACHE_LINE) char strip[STRIP_BYTES + CACHE_LINE * CACHE_LINE];
  int64_t size = to->size, rows = min64(CACHE_LINE / size, to->rows);
  int64_t columns = min64(STRIP_BYTES / CACHE_LINE, to->columns);
  bool is_staged = write != copy || to->pitch % (16 * size * CACHE_LINE / 8) == 0;
  target staged = {strip, round_up(columns * size, CACHE_LINE) | CACHE_LINE, rows, columns,
                   to->size};
  for (int64_t left = 0; left < to->columns; left += columns) {
    for (int64_t top = 0; top < to->rows; top += rows) {
      int64_t row = min64(top, to->rows - rows), column = min64(left, to->columns - columns);
      view source = {from->data + row * size + column * from->step, size, from->step, NULL};
      target part = {to->data + row * to->pitch + column * size, to->pitch, rows, columns,
                     to->size};
      WITH_SIZE(size, transpose_squares, is_staged ? staged : part, source)
      if (is_staged) write(&part, &(view){strip, staged.pitch, size, NULL});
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

// ---- Choosing ---------------------------------------------------------------------------------

// Makes one row of rows that follow on from each other on both sides.
INLINE target joined(const target *to, const view *from) {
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
  } else if (is_transposed(&to, from)) {
    transpose(&to, from, copy);
  } else if (!copy_every_few(&to, from) && !copy_interleaved(&to, from)) {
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
  } else if (from->step != to.size && is_transposed(&to, from)) {
    transpose(&to, from, stream);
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
}

const move_loops FOR_THIS_ISA(moves) = {copy,   stream, finish_streaming, gather,
                                        unpack, pack,   mix_lines};
