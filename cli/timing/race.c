#include "timing/race.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

// The device's timer holds work back until it stops, which bounds its batches.
enum { MAX_DEVICE_BATCH = 256, MAX_WALL_BATCH = 513 };

// A race ends once every median is this certain, or it has had its time and its least rounds.
static const double SETTLED_ERROR = 0.005;
static const struct {
  double batch_seconds, seconds_each;
  int least_rounds, rounds_to_settle;
} efforts[] = {
    [EFFORT_SCREEN] = {1e-3, 6e-3, 2, 3},
    [EFFORT_FULL] = {5e-3, 100e-3, 3, 9},
};

// Past this, what the cache held before a run hardly matters to it.
static const double LONG_RUN_SECONDS = 20e-3;

static int by_value(const void *a, const void *b) {
  double x = *(const double *)a;
  double y = *(const double *)b;
  return (x > y) - (x < y);
}

static double median(double *values, int count) {
  qsort(values, (size_t)count, sizeof *values, by_value);
  return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

// The noise is a standard deviation, estimated from the median deviation to ignore outliers.
static void add_sample(contender *contender, double seconds) {
  contender->samples[contender->rounds++] = seconds;
  contender->seconds = median(contender->samples, contender->rounds);
  double deviations[MAX_ROUNDS];
  for (int i = 0; i < contender->rounds; i++) {
    deviations[i] = fabs(contender->samples[i] - contender->seconds);
  }
  contender->noise = 1.4826 * median(deviations, contender->rounds) / contender->seconds;
}

// The standard error of the median, as a fraction of it.
static double error_of(const contender *contender) {
  return 1.2533 * contender->noise / sqrt(contender->rounds);
}

static wgops_status queue(const stopwatch *watch, const runner *runner, int count) {
  for (int i = 0, copy = 0; i < count; i++) {
    TRY(runner->run(runner->self, copy));
    if (++copy >= watch->copy_count) copy = 0;
  }
  return WGOPS_OK;
}

// A kernel that runs alone may take what another left in its buffers for indices or divisors.
static wgops_status wait_for(wgops_device *device) {
  wgops_status status = wgops_device_wait(device);
  return status == WGOPS_BAD_VALUE ? WGOPS_OK : status;
}

static wgops_status time_runs(const stopwatch *watch, const runner *runner, int count,
                              double *out_seconds) {
  if (watch->copy_count > 1) TRY(watch->evict.run(watch->evict.self, 0));
  TRY(wait_for(watch->device));
  if (watch->on_host) {
    double start = omp_get_wtime();
    TRY(queue(watch, runner, count));
    TRY(wait_for(watch->device));
    *out_seconds = omp_get_wtime() - start;
    return WGOPS_OK;
  }
  TRY(wgops_timer_start(watch->device));
  wgops_status status = queue(watch, runner, count);
  wgops_status stopped = wgops_timer_stop(watch->device, out_seconds);
  TRY(status);
  return stopped == WGOPS_OK || stopped == WGOPS_BAD_VALUE ? wait_for(watch->device) : stopped;
}

static wgops_status sample(const stopwatch *watch, const contender *contender,
                           double *out_seconds) {
  const runner *runner = &contender->runner;
  if (contender->settings) TRY(runner->configure(runner->self, contender->settings));
  // The contender before this one has filled the cache with its own tensors.
  if (contender->seconds < LONG_RUN_SECONDS) TRY(queue(watch, runner, 1));
  double one = 0;
  double all = 0;
  bool by_slope = watch->on_host && contender->batch > 1;
  if (by_slope) TRY(time_runs(watch, runner, 1, &one));
  TRY(time_runs(watch, runner, contender->batch, &all));
  *out_seconds = fmax((all - one) / (contender->batch - by_slope), 1e-10);
  return WGOPS_OK;
}

// A lone run's time is mostly overhead, so the batch is sized again from a first batch.
static wgops_status warm_up(const stopwatch *watch, effort effort, contender *contender) {
  double target = efforts[effort].batch_seconds * (watch->on_host ? 5 : 1);
  double most = watch->on_host ? MAX_WALL_BATCH : MAX_DEVICE_BATCH;
  if (watch->copy_count > 1) most = fmin(most, watch->copy_count);
  contender->rounds = 0;
  contender->seconds = 0;
  contender->batch = 1;
  for (int pass = 0; pass < 2 && contender->seconds < LONG_RUN_SECONDS; pass++) {
    TRY(sample(watch, contender, &contender->seconds));
    contender->batch = (int)fmin(ceil(target / contender->seconds) + watch->on_host, most);
  }
  return WGOPS_OK;
}

wgops_status race(const stopwatch *watch, effort effort, contender *contenders, int count) {
  for (int i = 0; i < count; i++) TRY(warm_up(watch, effort, &contenders[i]));
  double end = omp_get_wtime() + efforts[effort].seconds_each * count * (watch->on_host ? 2 : 1);
  for (int round = 1; round <= MAX_ROUNDS; round++) {
    bool is_settled = round >= efforts[effort].rounds_to_settle;
    for (int i = 0; i < count; i++) {
      double seconds = 0;
      TRY(sample(watch, &contenders[i], &seconds));
      add_sample(&contenders[i], seconds);
      is_settled = is_settled && error_of(&contenders[i]) < SETTLED_ERROR;
    }
    if (is_settled || (round >= efforts[effort].least_rounds && omp_get_wtime() > end)) break;
  }
  // Of so few samples, the least is the one that other programs disturbed least.
  for (int i = 0; i < count && effort == EFFORT_SCREEN; i++) {
    contenders[i].seconds = contenders[i].samples[0];
  }
  return WGOPS_OK;
}

bool is_clearly_faster(const contender *challenger, const contender *holder) {
  const double least_gain = 0.02;
  double margin = fmax(least_gain, 3 * hypot(error_of(challenger), error_of(holder)));
  // Other programs can slow most of the holder's batches, but seldom all.
  return challenger->seconds * (1 + margin) < holder->seconds &&
         challenger->seconds < holder->samples[0];
}

static int by_time(const void *a, const void *b) {
  return by_value(&((const contender *)a)->seconds, &((const contender *)b)->seconds);
}

void rank_contenders(contender *contenders, int count) {
  qsort(contenders, (size_t)count, sizeof *contenders, by_time);
}

void result_set_time(json_t *result, const contender *contender) {
  json_object_set_new(result, "time_us", json_real(contender->seconds * 1e6));
  json_object_set_new(result, "noise", json_real(contender->noise));
}
