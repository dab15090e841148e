// Figures of each row. Where one reduction uses another's result, long rows are worked out chunk by
// chunk and then merged, so that the pair still reads its input once.
#pragma once

#include "ops/along.h"

typedef enum statistic {
  SUM,
  MEAN,
  PRODUCT,
  LEAST,
  GREATEST,
  SUM_SQUARE,
  L1,
  L2,
  LOG_SUM,
  LOG_SUM_EXP
} statistic;

// The last three give a float, even of integers.
expr *statistic_along(builder *b, statistic statistic, expr *x, uint32_t axes);

typedef struct exponentials {
  expr *shift;  // The greatest element of each row, which keeps the rest from overflowing.
  expr *shifted, *each, *sum;
} exponentials;

// With `shifts_finitely`, a row that has an infinity sums to what it would unshifted, not to NaN.
exponentials exponentials_along(builder *b, expr *x, uint32_t axes, bool shifts_finitely);

typedef struct moments {
  expr *mean, *centred, *variance;
} moments;

// The variance is taken about the mean, so it survives a large one.
moments moments_along(builder *b, expr *x, uint32_t axes);
