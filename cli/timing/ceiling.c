#include "timing/ceiling.h"

#include <math.h>

#include "spec/generator.h"

enum {
  EVICTION_BYTES = 128 << 20,  // Read, and written: more than a cache holds.
  COLD_BYTES = 1 << 30,        // For all the copies of a cold case.
  MAX_COLD_COPIES = 128,
  MAX_PIECE_BYTES = 1 << 30,
};

typedef struct copier {
  wgops_device *device;
  int variant;
  wgops_tensor **from, **to;
} copier;

static wgops_status run_copy(void *self, int copy) {
  const copier *copier = self;
  return wgops_copy_run(copier->device, copier->variant, copier->from[copy], copier->to[copy]);
}

// Zeros would flatter the copy: GPUs compress them, and untouched host pages are all one page.
static wgops_status random_tensors(wgops_device *device, double bytes, int count,
                                   wgops_tensor **out_tensors) {
  owner scratch = {0};
  wgops_tensor **words = own_tensors(&scratch, 1);
  wgops_status status =
      wgops_tensor_create(NULL, WGOPS_F32, WGOPS_SHAPE((int64_t)ceil(bytes / 4)), NULL, words);
  if (status == WGOPS_OK) generate(&(generator){.kind = GENERATE_NORMAL, .scale = 1}, *words);
  for (int i = 0; i < count && status == WGOPS_OK; i++) {
    status = wgops_tensor_create(device, WGOPS_U8, WGOPS_SHAPE((int64_t)ceil(bytes)),
                                 wgops_tensor_data(*words), &out_tensors[i]);
  }
  owner_release(&scratch);
  return status;
}

static wgops_status copier_create(const trial *trial, double read, double written, int copy_count,
                                  copier *out_copier) {
  owner *owner = trial->work->owner;
  *out_copier =
      (copier){trial->device, 0, own_tensors(owner, copy_count), own_tensors(owner, copy_count)};
  TRY(random_tensors(trial->device, read, copy_count, out_copier->from));
  TRY(random_tensors(trial->device, written, copy_count, out_copier->to));
  return run_copy(out_copier, 0);
}

wgops_status stopwatch_create(trial *trial, bool on_host, bool cold, stopwatch *out_watch) {
  *out_watch = (stopwatch){.device = trial->device, .on_host = on_host, .copy_count = 1};
  if (!cold) return WGOPS_OK;
  const workload *work = trial->work;
  size_t bytes = 1;
  for (int i = 0; i < work->source_count; i++) bytes += wgops_tensor_bytes(work->sources[i].tensor);
  for (int i = 0; i < work->output_count; i++) bytes += wgops_tensor_bytes(trial->outputs[i]);
  out_watch->copy_count = (int)fmax(2, fmin(COLD_BYTES / (double)bytes, MAX_COLD_COPIES));
  TRY(trial_multiply(trial, out_watch->copy_count));
  out_watch->evict = (runner){.self = OWN(work->owner, copier, 1), .run = run_copy};
  return copier_create(trial, EVICTION_BYTES, EVICTION_BYTES, 1, out_watch->evict.self);
}

static bool lacks_room(wgops_status status) {
  return status == WGOPS_UNSUPPORTED || status == WGOPS_OUT_OF_MEMORY;
}

// What does not fit is timed as equal pieces, each still too large for the cache.
static wgops_status copier_for_pieces(const trial *trial, copier *out_copier, double *out_pieces) {
  double read = (double)trial->verdict.bytes_read;
  double written = (double)trial->verdict.bytes_written;
  double limit =
      fmin(MAX_PIECE_BYTES, (double)wgops_device_describe(trial->device)->max_tensor_bytes);
  for (;;) {
    double pieces = *out_pieces = ceil(fmax(read, written) / limit);
    wgops_status status =
        copier_create(trial, read / pieces, written / pieces, trial->copy_count, out_copier);
    if (!lacks_room(status) || limit <= EVICTION_BYTES) return status;
    for (int i = 0; i < trial->copy_count; i++) {
      wgops_tensor_release(out_copier->from[i]);
      wgops_tensor_release(out_copier->to[i]);
      out_copier->from[i] = out_copier->to[i] = NULL;
    }
    limit = EVICTION_BYTES;
  }
}

wgops_status ceiling_screen(const trial *trial, const stopwatch *watch, ceiling *out_ceiling) {
  *out_ceiling = (ceiling){0};
  if (!trial->verdict.bytes_written) return WGOPS_OK;
  copier first;
  wgops_status status = copier_for_pieces(trial, &first, &out_ceiling->pieces);
  if (status != WGOPS_OK) return lacks_room(status) ? WGOPS_OK : status;

  int variant_count = wgops_copy_variant_count(trial->device);
  copier *copiers = OWN(trial->work->owner, copier, variant_count);
  contender *variants = OWN(trial->work->owner, contender, variant_count);
  int count = 0;
  for (int variant = 0; variant < variant_count; variant++) {
    copiers[variant] = first;
    copiers[variant].variant = variant;
    status = run_copy(&copiers[variant], 0);
    if (lacks_room(status)) continue;
    TRY(status);
    variants[count++].runner = (runner){.self = &copiers[variant], .run = run_copy};
  }
  TRY(race(watch, EFFORT_SCREEN, variants, count));
  rank_contenders(variants, count);
  for (int i = 0; i < count && i < CEILING_FINALISTS; i++) {
    out_ceiling->finalists[out_ceiling->finalist_count++] = variants[i];
  }
  return WGOPS_OK;
}

typedef struct arithmetic {
  const trial *trial;
  wgops_tensor **sink;
} arithmetic;

static wgops_status run_arithmetic(void *self, int copy) {
  (void)copy;
  const arithmetic *arithmetic = self;
  const trial *trial = arithmetic->trial;
  return wgops_arithmetic_run(trial->device, trial->verdict.product_operations, *arithmetic->sink);
}

wgops_status arithmetic_runner(const trial *trial, runner *out_runner) {
  arithmetic *self = OWN(trial->work->owner, arithmetic, 1);
  *self = (arithmetic){trial, own_tensors(trial->work->owner, 1)};
  *out_runner = (runner){.self = self, .run = run_arithmetic};
  return wgops_tensor_create(trial->device, WGOPS_F32, WGOPS_SHAPE(4), NULL, self->sink);
}
