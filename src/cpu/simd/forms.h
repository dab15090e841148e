// Builds a block function into a loop of some form: with casts around it, or folding its results.
// A form is a constant here, so the compiler keeps the arrays in registers and drops the branches.
#pragma once

#include "cpu/simd/casts.h"
#include "cpu/simd/vector.h"

INLINE void cast_block(wgops_dtype from, wgops_dtype to, void *out, const void *data) {
  const block in = {.data = {data}};
  if (from == WGOPS_F16) F16_to_F32_block(out, &in);
  if (from == WGOPS_U8) (to == WGOPS_F32 ? U8_to_F32_block : U8_to_U32_block)(out, &in);
  if (from == WGOPS_I8) (to == WGOPS_F32 ? I8_to_F32_block : I8_to_U32_block)(out, &in);
  if (to == WGOPS_F16) F32_to_F16_block(out, &in);
  if (to == WGOPS_U8) F32_to_U8_block(out, &in);
  if (to == WGOPS_I8) F32_to_I8_block(out, &in);
}

INLINE U32 with_casts(block_function *function, wgops_dtype dtype, form form, void *restrict out,
                      const block *in) {
  _Alignas(CACHE_LINE) char first[4 * LANES], second[4 * LANES], uncast[4 * LANES];
  block cast = *in;
  if (form.casts > 0) cast_block(form.from, dtype, first, in->data[0]), cast.data[0] = first;
  if (form.casts > 1) cast_block(form.from, dtype, second, in->data[1]), cast.data[1] = second;
  function(form.to ? uncast : out, &cast);
  if (form.to) cast_block(dtype, form.to, out, uncast);
  return 0;
}

// Folds the first `count` results of a block into a vector, and moves on past them.
INLINE vector fold_block(block_function *function, form form, cursor *cursor, int64_t count,
                         bool keeps) {
  enum { COUNT = LANES / WORDS };
  _Alignas(CACHE_LINE) char results[4 * LANES];
  vector parts[COUNT];
  function(results, &cursor->in);
  _Pragma("GCC unroll 16") for (int64_t k = 0; k < COUNT; k++) {
    parts[k] = load_vector(results + k * VECTOR_BYTES);
    if (keeps) store_vector(cursor->out + k * VECTOR_BYTES, parts[k]);
    // A minimum or a maximum may meet an element twice.
    if (form.fold == PRIM_ADD && count < LANES)
      parts[k] = blend(first_bytes(4 * (count - k * WORDS)), parts[k], neutral_sum(form.folded));
  }
  _Pragma("GCC unroll 16") for (int k = COUNT - 1; k > 0; k--) {
    parts[k & (k - 1)] = combine(form.fold, form.folded, parts[k & (k - 1)], parts[k]);
  }
  advance(cursor, count, 4);
  return parts[0];
}

// A ragged row starts with a block that overlaps the next.
INLINE bool fold_blocks(block_function *function, form form, const target *to, const operands *in,
                        bool keeps) {
  const int64_t head = (to->columns - 1) % LANES + 1, blocks = (to->columns - head) / LANES;
  const int64_t ahead_bytes = LANES * in->ahead_bytes;
  cursor cursor = {0};
  span next = {0};
  for (int64_t row = 0; row < to->rows; row++) {
    start_row(&cursor, to, in, row);
    prefetch_share(&next, ahead_bytes, in->ahead);
    vector total = fold_block(function, form, &cursor, head, keeps);
    for (int64_t left = blocks; left > 0; left -= LONGEST_CHAIN) {
      vector chain = form.fold == PRIM_ADD ? neutral_sum(form.folded) : total;
      for (int64_t i = min64(left, LONGEST_CHAIN); i > 0; i--) {
        prefetch_share(&next, ahead_bytes, in->ahead);
        vector part = fold_block(function, form, &cursor, LANES, keeps);
        chain = combine(form.fold, form.folded, chain, part);
      }
      total = combine(form.fold, form.folded, total, chain);
    }
    store_combined(form.fold, form.folded, in->totals + 4 * row, total);
  }
  give_back_span(next, in->ahead);
  return false;
}

INLINE bool run_form(block_function *function, int64_t size, form form, const target *to,
                     const operands *in) {
  if (form.folded && in->totals) {
    return in->keeps ? fold_blocks(function, form, to, in, true)
                     : fold_blocks(function, form, to, in, false);
  }
  return run_blocks(function, !form.to ? size : form.to == WGOPS_F16 ? 2 : 1, to, in);
}
