// How loops are written: as scalar C over one block, which the compiler turns into vectors.
#pragma once

#include <string.h>

#include "core/numbers.h"
#include "cpu/simd.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define FOR_THIS_ISA(name) name##_avx512
#define X86(instruction) _mm512_##instruction
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define FOR_THIS_ISA(name) name##_avx2
#define X86(instruction) _mm256_##instruction
#define VECTOR_BYTES 32
#else
#define FOR_THIS_ISA(name) name##_portable
#define VECTOR_BYTES 16
#endif

// The elements in a block. Four vectors of floats are as many as 16 registers can interleave.
enum { LANES = VECTOR_BYTES == 32 ? BLOCK / 2 : BLOCK };

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")

// Named as the dtypes are, for macros to paste.
typedef uint8_t U8;
typedef uint16_t U16;
typedef uint32_t U32;
typedef uint64_t U64;
typedef int8_t I8;
typedef int16_t I16;
typedef int32_t I32;
typedef int64_t I64;
typedef float F32;
typedef double F64;

#define BITS_AS(To, From, x) \
  (((union {                 \
     From from;              \
     To to;                  \
   }){x})                    \
       .to)

INLINE U32 bits_of(F32 x) { return BITS_AS(U32, F32, x); }
INLINE F32 float_of(U32 bits) { return BITS_AS(F32, U32, bits); }

// These pass a NaN in `x` through. GCC makes one instruction of each only if it cannot see the
// limit.
INLINE F32 at_most(F32 x, F32 limit) { return limit + opaque_zero < x ? limit + opaque_zero : x; }
INLINE F32 at_least(F32 x, F32 limit) { return limit + opaque_zero > x ? limit + opaque_zero : x; }
INLINE F32 within(F32 x, F32 low, F32 high) { return at_most(at_least(x, low), high); }

// ---- Keeping memory busy ----------------------------------------------------------------------

INLINE void stream_line(char *to, const char *from) {
  for (int at = 0; at < CACHE_LINE; at += VECTOR_BYTES) {
#if VECTOR_BYTES == 64
    _mm512_stream_si512((void *)(to + at), _mm512_loadu_si512(from + at));
#elif VECTOR_BYTES == 32
    _mm256_stream_si256((void *)(to + at), _mm256_loadu_si256((const void *)(from + at)));
#else
    memcpy(to + at, from + at, VECTOR_BYTES);
#endif
  }
}

INLINE void work_off(backlog *backlog, const char *done) {
  for (; done - backlog->from >= CACHE_LINE;
       backlog->from += CACHE_LINE, backlog->to += CACHE_LINE) {
    stream_line(backlog->to, backlog->from);
  }
}

// Listed rows are scattered, so the hardware cannot foresee them. This is how far to look ahead.
INLINE int64_t rows_ahead(int64_t row_bytes) { return min64(8192 / row_bytes + 1, 24); }

// Prefetches some of a span, and takes the next from `ahead` once that runs out.
INLINE void prefetch_share(span *span, int64_t bytes, lookahead *ahead) {
  if (!bytes) return;
  if (__builtin_expect(span->start >= span->end, false)) {
    if (!ahead || !ahead->count) return;
    *span = ahead->spans[--ahead->count];
  }
  for (int64_t at = 0; at < bytes; at += CACHE_LINE) {
    __builtin_prefetch(span->start);
    __asm__("" : "+r"(span->start));  // Keeps the compiler from working out the loop's end.
    span->start += CACHE_LINE;
  }
}

INLINE void give_back_span(span rest, lookahead *ahead) {
  if (rest.start < rest.end) ahead->spans[ahead->count++] = rest;
}

// ---- Loops ------------------------------------------------------------------------------------

// The operands of one block. Lanes past `count` repeat one of the others.
typedef struct block {
  const char *data[MAX_OPERANDS];
  int64_t count, constant;
  const void *table;
} block;

#define EACH_OPERAND(k) _Pragma("GCC unroll 5") for (int k = 0; k < MAX_OPERANDS; k++)

typedef U32 block_function(void *restrict out, const block *in);

typedef struct cursor {
  char *out;
  backlog backlog;
  block in;
  int64_t steps[MAX_OPERANDS];
} cursor;

INLINE void start_row(cursor *cursor, const target *to, const operands *in, int64_t row) {
  cursor->out = to->data + row * to->pitch;
  EACH_OPERAND(k) {
    cursor->in.data[k] = view_row(&in->views[k], row);
    cursor->steps[k] = in->views[k].step;
  }
}

INLINE void advance(cursor *cursor, int64_t count, int64_t size) {
  cursor->out += count * size;
  EACH_OPERAND(k) cursor->in.data[k] += count * cursor->steps[k];
}

// Memory is seen to after every few blocks. A ragged end is a block that overlaps the one before.
INLINE U32 run_row(block_function *function, int64_t size, cursor *cursor, int64_t columns,
                   span *next, int64_t ahead_bytes, lookahead *ahead) {
  enum { STRETCH = 128 };
  U32 faulted = 0;
  for (int64_t left = max64(columns, LANES); left;) {
    int64_t count = STRETCH;
    if (__builtin_expect(left < STRETCH, false)) {
      if (left < LANES) advance(cursor, left - LANES, size), left = LANES;
      count = left & -LANES;
    }
    prefetch_share(next, count * ahead_bytes, ahead);
    left -= count;
    const char *end = cursor->out + count * size;
    _Pragma("GCC unroll 1") do {
      faulted |= function(cursor->out, &cursor->in);
      advance(cursor, LANES, size);
    }
    while (cursor->out != end)
      ;
    if (__builtin_expect(cursor->backlog.to != NULL, false)) work_off(&cursor->backlog, end);
  }
  return faulted;
}

INLINE bool run_blocks(block_function *function, int64_t size, const target *to,
                       const operands *in) {
  const view *scattered = in->scattered;
  const int64_t row_bytes = scattered ? to->columns * scattered->step : 0;
  const int64_t distance = scattered ? rows_ahead(row_bytes) : 0;
  cursor cursor = {.backlog = in->backlog ? *in->backlog : (backlog){0},
                   .in = {.count = min64(to->columns, LANES), in->constant, in->table}};
  span next = {0};
  U32 faulted = 0;
  for (int64_t row = 0; row < to->rows; row++) {
    if (scattered && row + distance < to->rows) {
      next.start = scattered->rows[row + distance];
      next.end = next.start + row_bytes;
    }
    start_row(&cursor, to, in, row);
    faulted |= run_row(function, size, &cursor, to->columns, &next,
                       scattered ? scattered->step : in->ahead_bytes, scattered ? NULL : in->ahead);
  }
  if (in->backlog) *in->backlog = cursor.backlog;
  if (!scattered) give_back_span(next, in->ahead);
  return faulted;
}

// Defines `name_block` as the statements, which may set `faulted`.
#define BLOCK_FUNCTION(name, Out, ...)                               \
  INLINE U32 name##_block(void *restrict results, const block *in) { \
    Out *out = results;                                              \
    U32 faulted = 0;                                                 \
    __VA_ARGS__                                                      \
    return faulted;                                                  \
  }
#define LOOP_OF_BLOCKS(name, Out)                          \
  static bool name(const target *to, const operands *in) { \
    return run_blocks(name##_block, sizeof(Out), to, in);  \
  }
#define BLOCK_LOOP(name, Out, ...) BLOCK_FUNCTION(name, Out, __VA_ARGS__) LOOP_OF_BLOCKS(name, Out)

#define ARGUMENT(Type, k) ((const Type *)in->data[k])[lane]
#define DECLARE(Type, name, k) __attribute__((unused)) Type name = ARGUMENT(Type, k)
#define EACH_LANE_OF_BLOCK UNROLLED for (int64_t lane = 0; lane < LANES; lane++)

// Defines a loop that gives `result` for each element, after `arguments` are declared.
#define LOOP(name, Out, arguments, result) \
  BLOCK_LOOP(                              \
      name, Out, EACH_LANE_OF_BLOCK {      \
        arguments;                         \
        out[lane] = (Out)(result);         \
      })
#define UNARY(name, Out, In, result) LOOP(name, Out, In x = ARGUMENT(In, 0), result)
#define BINARY(name, Out, In, result) \
  LOOP(name, Out, In x = ARGUMENT(In, 0); In y = ARGUMENT(In, 1), result)

// For what has no vector form.
#define ONE_BY_ONE(name, Out, In, result)                           \
  BLOCK_LOOP(                                                       \
      name, Out, for (int64_t lane = 0; lane < in->count; lane++) { \
        DECLARE(In, x, 0);                                          \
        DECLARE(In, y, 1);                                          \
        out[lane] = (Out)(result);                                  \
      })

// Most blocks hold no extreme float32, and can skip the care that those take.
#define WITH_FLOATS_OF_LANE(statement) \
  {                                    \
    DECLARE(F32, x, 0);                \
    DECLARE(F32, y, 1);                \
    statement;                         \
  }
#define TAMED(name, is_tame, tame_result, result)                                          \
  BLOCK_LOOP(name, F32, {                                                                  \
    U32 wild = 0;                                                                          \
    EACH_LANE_OF_BLOCK WITH_FLOATS_OF_LANE(wild |= (is_tame) ? 0 : UINT32_MAX) if (wild) { \
      for (int lane = 0; lane < LANES; lane++) WITH_FLOATS_OF_LANE(out[lane] = (result))   \
    }                                                                                      \
    else {                                                                                 \
      EACH_LANE_OF_BLOCK WITH_FLOATS_OF_LANE(out[lane] = (tame_result))                    \
    }                                                                                      \
  })
