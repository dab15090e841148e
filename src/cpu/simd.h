// The inner loops. The files in simd/ are compiled once for each instruction set.
#pragma once

#include <stddef.h>

#include "ir/primitive.h"

// Loops work in whole blocks, so that they need no scalar remainder. Each instruction set's block
// has this many elements, or half as many.
enum { BLOCK = 64 };

enum { CACHE_LINE = 64, MAX_OPERANDS = 5, MAX_LOOKAHEADS = 8 };

// Where a rectangle of elements lies. Distances are in bytes, and zero repeats a row or an element.
typedef struct view {
  const char *data;
  int64_t pitch, step;      // To the next row, and to the next column.
  const char *const *rows;  // If set, it replaces `data` and `pitch`.
} view;

static inline const char *view_row(const view *view, int64_t row) {
  return view->rows ? view->rows[row] : view->data + row * view->pitch;
}

// A rectangle to be written. The elements of each row are adjacent.
typedef struct target {
  char *data;
  int64_t pitch, rows, columns;
  int size;  // Of an element, in bytes.
} target;

static inline view target_view(const target *target) {
  return (view){target->data, target->pitch, target->size, NULL};
}

typedef struct span {
  const char *start, *end;
} span;

// Memory that will probably be touched soon, for loops to prefetch while they compute.
typedef struct lookahead {
  span spans[MAX_LOOKAHEADS];
  int count;
} lookahead;

// The part of a result without gaps that has yet to be copied past the caches, a line at a time.
typedef struct backlog {
  char *to;
  const char *from;
} backlog;

typedef struct operands {
  // The elements of each row are adjacent. With a step of zero, its first block repeats.
  view views[MAX_OPERANDS];
  int64_t constant;
  const void *table;
  const view *scattered;  // One whose rows are listed, to prefetch in place of `ahead`.
  lookahead *ahead;
  int64_t ahead_bytes;  // For each element.
  backlog *backlog;     // If set, the loop works it off as it goes.
  char *totals;         // If set, a loop that folds gives the total of each row here,
  bool keeps;           // and need write its results only if this is set.
} operands;

// Returns whether an element faulted. Of rows shorter than a block, it reads and writes a whole
// one.
typedef bool loop(const target *to, const operands *in);

// Here a dtype under a byte takes a whole one, with zeros above it.
typedef struct arithmetic_loops {
  loop *scalar[PRIM_COUNT][WGOPS_DTYPE_END];  // By the arguments' dtype.
  // These are by the logarithm of the element's size, as all arrays of four are.
  loop *select[4];
  loop *position[2][WGOPS_DTYPE_END];  // By whether it wraps. `constant` is the extent.
  int block;
} arithmetic_loops;

// A primitive of other patterns; or, with no arguments, one of a loop's operands.
typedef struct pattern {
  const struct pattern *args[MAX_ARGS];
  primitive prim;
  int operand;
} pattern;

// What a loop does around its pattern. A dtype that is left out leaves that part out.
typedef struct form {
  wgops_dtype from, to;  // It casts its first operands from one, and its result to the other.
  int casts;             // How many operands.
  primitive fold;        // It can also fold each row of its results, which are of dtype `folded`.
  wgops_dtype folded;
} form;

// A loop that does a whole pattern. A list of them ends with an empty one.
typedef struct fusion {
  const pattern *pattern;
  wgops_dtype dtype;  // Of the operands, but a SELECT passes on any of the same size.
  form form;
  loop *loop;
} fusion;

typedef struct maths_loops {
  loop *f32[PRIM_COUNT], *f64[PRIM_COUNT];
  // Does about `count` multiply-adds in registers, and returns a number that depends on them all.
  float (*multiply_add)(int64_t count);
} maths_loops;

typedef struct cast_loops {
  loop *direct[WGOPS_DTYPE_END][WGOPS_DTYPE_END];  // From and to; NULL for rare pairs.
  loop *any_bit[4];                                // Whether a bit of `constant` is set.
  loop *look_up[4];                                // table[a uint8].
  loop *look_up_wide[2];                           // table[a uint16].
  int look_up_cost;                                // Of that, in simple operations.
  loop *look_up_f32;                               // table[the key of a float32], of bytes.
  loop *low_bits, *extend_sign;  // On bytes; `constant` is the mask, or the sign bit.
  // These keep a sticky last bit in place of rounding, so that a later cast rounds only once.
  loop *sticky_f64_to_f32, *sticky_i64_to_f64, *sticky_u64_to_f64;
} cast_loops;

// A float32's top bits, the last of them sticky, decide which float of 8 bits or fewer it becomes.
enum { F32_KEY_BITS = 14 };

typedef struct move_loops {
  void (*copy)(const target *to, const view *from);
  // As `copy`, past the caches where it can. Call `finish_streaming` before others read.
  void (*stream)(const target *to, const view *from);
  // As `copy`, from what is in a cache to part of a result too large for the near ones.
  void (*repeat)(const target *to, const view *from);
  void (*finish_streaming)(void);
  // As `copy`, with each element displaced by its position times `stride` bytes. NOWHERE gives
  // zero, and so does a listed row that is NULL.
  void (*gather)(const target *to, const view *from, const view *positions, int64_t stride);
  // Writes first + row * pitch + column * step, as integers of 4 or 8 bytes.
  void (*count)(const target *to, int64_t first, int64_t pitch, int64_t step);
  // Spreads elements of 2 or 4 bits to a byte each, and back. Both take whole packed bytes.
  void (*unpack)(uint8_t *restrict to, const uint8_t *from, int64_t bytes, int bits);
  void (*pack)(uint8_t *restrict to, const uint8_t *from, int64_t bytes, int bits);
  // Reads some cache lines and writes others, evenly interleaved. Both are aligned.
  void (*mix_lines)(char *to, int64_t writes, const char *from, int64_t reads, bool streams);
} move_loops;

// Gives an element for each row or each column, and may write on to the end of a cache line.
typedef void fold_loop(char *out, const view *from, int64_t rows, int64_t columns);
// `carries` start as zeros: two vectors for each row, or for each vector of columns.
typedef void scan_loop(const target *to, const view *from, void *carries);

// Both are by whether they go down the columns. They read rows whose elements are adjacent.
typedef struct fold_loops {
  fold_loop *reduce[2][PRIM_MAX + 1][WGOPS_DTYPE_END];
  scan_loop *scan[2][WGOPS_DTYPE_END];
  int vector_bytes;
} fold_loops;

// Two matrices whose rows have adjacent elements, and their product.
typedef struct product {
  target out;
  view left, right;
  int64_t depth;  // The terms in each sum.
  bool adds;      // To what `out` holds.
} product;

// Rows to prefetch in the course of a product.
typedef struct upcoming {
  const char *data;
  int64_t pitch, rows, bytes, rows_per_panel;
} upcoming;

typedef void product_loop(const product *product, upcoming *next);

enum { STRIP_ROWS = 6 };

// How the right matrix is read. The first two ways read and write whole halves of panels.
typedef enum method {
  PACKED,      // From panels, one after another, which many rows use.
  BY_ROWS,     // A few of its rows at a time, each from end to end.
  BY_COLUMNS,  // Transposed, as dot products with its columns.
  METHOD_COUNT,
} method;

typedef struct product_loops {
  // By the right's dtype. Where float16 is taken, it is in whole vectors, and the rest is float32.
  product_loop *multiply[METHOD_COUNT][WGOPS_DTYPE_END];
  int panel_bytes;
} product_loops;

typedef struct simd {
  const char *name;
  const arithmetic_loops *arithmetic;
  const maths_loops *maths;
  const cast_loops *casts;
  const move_loops *moves;
  const fold_loops *folds;
  const product_loops *products;
  const fusion *fusions;
} simd;

#define DECLARE_SIMD(isa)                         \
  extern const arithmetic_loops arithmetic_##isa; \
  extern const maths_loops maths_##isa;           \
  extern const cast_loops casts_##isa;            \
  extern const move_loops moves_##isa;            \
  extern const fold_loops folds_##isa;            \
  extern const fusion fusions_##isa[];            \
  extern const product_loops products_##isa;

DECLARE_SIMD(avx512)
DECLARE_SIMD(avx2)
DECLARE_SIMD(portable)

// Zero, where the loops' compiler cannot see it.
extern const float opaque_zero;

// The best that this processor runs, but no better than $WGOPS_SIMD. A failure still gives one.
wgops_status simd_choose(const simd **out_simd);
