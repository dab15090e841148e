// Copies of rectangles, with a loop for each way that a view can lie in memory.
#include <string.h>

#include "core/numbers.h"
#include "cpu/simd/strided.h"

typedef U8 vector __attribute__((vector_size(VECTOR_BYTES)));
typedef U8 loose_vector __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));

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

static void finish_streaming(void) {
#ifdef __AVX2__
  _mm_sfence();
#endif
}

// Stores between the two ends are aligned. With `later`, it prefetches a row from there.
INLINE void copy_long_row(char *to, const char *from, int64_t bytes, const char *later,
                          bool streams) {
  int64_t at = (int64_t)(-(uintptr_t)to % CACHE_LINE);
  if (at) streams ? (void)memcpy(to, from, (size_t)at) : copy_line(to, from);
#pragma GCC unroll 2
  for (; at + CACHE_LINE <= bytes; at += CACHE_LINE) {
    if (later) __builtin_prefetch(later + at);
    streams ? stream_line(to + at, from + at) : copy_line(to + at, from + at);
  }
  if (at == bytes) return;
  streams ? (void)memcpy(to + at, from + at, (size_t)(bytes - at))
          : copy_line(to + bytes - CACHE_LINE, from + bytes - CACHE_LINE);
}

// Of a shorter row that is probably in a cache, the first lines are enough to ask for.
INLINE void copy_long_rows(target to, view from, bool streams) {
  enum { FIRST_BYTES = 4 * CACHE_LINE, SHORTER = 12 * CACHE_LINE };
  const int64_t bytes = to.columns * to.size;
  const bool is_scattered = from.rows || from.pitch > 2 * bytes;
  const int64_t distance = is_scattered ? rows_ahead(bytes) : to.rows;
  for (int64_t row = 0; row < to.rows; row++, to.data += to.pitch) {
    const char *later = row + distance < to.rows ? view_row(&from, row + distance) : NULL;
    if (later && (streams || bytes > SHORTER)) {
      __builtin_prefetch(later);
      __builtin_prefetch(later + bytes - 1);
      copy_long_row(to.data, view_row(&from, row), bytes, later, streams);
      continue;
    }
    for (int at = 0; later && at < FIRST_BYTES; at += CACHE_LINE) {
      __builtin_prefetch(later + min64(at, bytes - 1));
    }
    copy_long_row(to.data, view_row(&from, row), bytes, NULL, streams);
  }
}

// From this length, the C library has ways to write whole lines without reading them first.
enum { LONG_RUN = 16 << 10 };

static void copy_rows(const target *to, const view *from) {
  enum { PAST_THE_CACHES = 1 << 20 };
  int64_t bytes = to->columns * to->size;
  if (bytes >= LONG_RUN && bytes < PAST_THE_CACHES) {
    for (int64_t row = 0; row < to->rows; row++)
      memcpy(to->data + row * to->pitch, view_row(from, row), (size_t)bytes);
    return;
  }
  switch (floor_log2(bytes)) {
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
  // NOLINTNEXTLINE(bugprone-branch-clone): the first two are alike only with 16-byte vectors.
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

// ---- Choosing ---------------------------------------------------------------------------------

// Makes one row of rows that follow on from each other on both sides.
INLINE target joined(const target *to, const view *from) {
  bool follows = !from->rows && from->pitch == to->columns * from->step;
  if (!follows || to->pitch != to->columns * to->size) return *to;
  return (target){to->data, 0, 1, to->rows * to->columns, to->size};
}

static bool is_worth_streaming(const target *to) {
  enum { SHORTEST_RAGGED_ROW = 1024 };
  int64_t bytes = to->columns * to->size;
  return bytes >= SHORTEST_RAGGED_ROW ||
         ((int64_t)(uintptr_t)to->data | to->pitch | bytes) % CACHE_LINE == 0;
}

static void copy_any(const target *rectangle, const view *from, bool streams) {
  target to = joined(rectangle, from);
  if (streams && from->step == to.size && is_worth_streaming(&to)) {
    copy_long_rows(to, *from, true);
  } else if (from->step == to.size || to.columns == 1) {
    copy_rows(&to, from);
  } else if (from->step == 0) {
    WITH_SIZE(to.size, fill_rows, &to, from)
  } else {
    copy_strided(&to, from, streams);
  }
}

static void copy(const target *to, const view *from) { copy_any(to, from, false); }
static void stream(const target *to, const view *from) { copy_any(to, from, true); }

// ---- Rows that repeat, in a large result ------------------------------------------------------

// Writing is all the work here, and the hardware's prefetcher stops at the end of each page.
INLINE void write_line(char *to, const char *from) {
  enum { BYTES_AHEAD = 6 << 10 };
  __builtin_prefetch(to + BYTES_AHEAD);
  copy_line(to, from);
}

static void repeat(const target *rectangle, const view *from) {
  const target to = joined(rectangle, from);
  const int64_t bytes = to.columns * to.size, all = to.rows * bytes;
  bool is_dense = from->step == to.size && (to.rows == 1 || to.pitch == bytes);
  if (is_dense && bytes >= 4 * CACHE_LINE && bytes < LONG_RUN) {
    for (int64_t row = 0; row < to.rows; row++) {
      char *out = to.data + row * bytes;
      const char *in = view_row(from, row);
#pragma GCC unroll 2
      for (int64_t at = 0; at < bytes - CACHE_LINE; at += CACHE_LINE) write_line(out + at, in + at);
      write_line(out + bytes - CACHE_LINE, in + bytes - CACHE_LINE);
    }
  } else if (is_dense && !from->rows && !from->pitch && CACHE_LINE % bytes == 0 &&
             all >= CACHE_LINE) {
    char line[CACHE_LINE];
    copy(&(target){to.data, bytes, CACHE_LINE / bytes, to.columns, to.size}, from);
    copy_line(line, to.data);
#pragma GCC unroll 2
    for (int64_t at = 0; at < all - CACHE_LINE; at += CACHE_LINE) write_line(to.data + at, line);
    write_line(to.data + all - CACHE_LINE, line);
  } else {
    copy(rectangle, from);
  }
}

// ---- Indices ----------------------------------------------------------------------------------

#define COUNT_IN(T)                                                                               \
  for (T *next = (T *)row, *end = next + columns, index = (T)first; next < end; index += (T)step) \
  *next++ = index

static void count(const target *to, int64_t first, int64_t pitch, int64_t step) {
  const int64_t columns = to->columns;
  char *row = to->data;
  for (int64_t rows = to->rows; rows > 0; rows--, row += to->pitch, first += pitch) {
    if (to->size == 4) {
      COUNT_IN(U32);
    } else {
      COUNT_IN(U64);
    }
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
  vector mixed[PARTS];
  memset(mixed, 1, sizeof mixed);  // Some processors write zeros twice as fast.
  int64_t lead = 0;                // How far reading is ahead of writing, in proportion.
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

const move_loops FOR_THIS_ISA(moves) = {copy,  stream, repeat, finish_streaming, gather_by_position,
                                        count, unpack, pack,   mix_lines};
