// A graph and its inputs, to be run on every executor and checked against the reference.
#pragma once

#include "support/internals.h"
#include "support/random.h"
#include "support/tensors.h"
#include "support/test.h"

// Kinds of device. The GPU is the one that $WGOPS_TEST_GPU names, by default "gpu".
enum {
  ON_BEST_CPU = 1,
  ON_LESSER_CPUS = 2,  // Each other instruction set that this processor has.
  ON_GPU = 4,
  ON_DEFAULT_LIMITS = 8,
  ON_SMALL_BUFFERS = 16,  // The GPU, after shrink_buffers().
  ON_CPUS = ON_BEST_CPU | ON_LESSER_CPUS,
  ON_GPUS = ON_GPU | ON_DEFAULT_LIMITS,
  EVERYWHERE = ON_CPUS | ON_GPUS,
};

// The first device of a kind. It stays open until the program ends.
wgops_device *test_device(unsigned kind);

enum { MAX_TRIAL_TENSORS = 64 };

typedef struct trial {
  wgops_graph *graph;
  wgops_tensor *inputs[MAX_TRIAL_TENSORS];
  wgops_tensor *expected[MAX_TRIAL_TENSORS];  // What the reference itself must give; or NULL.
  int input_count, output_count;
  wgops_status status;  // That running must give.
  bool is_unfused;
  const wgops_tuning *tuning;  // For each kernel that accepts it; or NULL.
  char story[4096];            // Printed on failure.
} trial;

// Also seeds the random numbers, so that a failing trial can be run alone.
trial trial_begin(uint64_t seed);
__attribute__((format(printf, 2, 3))) void trial_note(trial *trial, const char *format, ...);

// These take over the tensor.
wgops_value trial_input(trial *trial, wgops_tensor *tensor);
wgops_value trial_constant(trial *trial, wgops_tensor *tensor);
void trial_output(trial *trial, wgops_value value, wgops_tensor *expected);

void trial_run(const trial *trial, unsigned kinds);
void trial_end(trial *trial);
// Adds the last output, runs and ends.
void trial_finish(trial *trial, wgops_value value, wgops_tensor *expected, unsigned kinds);

#define INT_ATTR(key, value) ((wgops_attr){key, WGOPS_ATTR_INT, .i = (value)})
#define INTS_ATTR(key, values, length) \
  ((wgops_attr){key, WGOPS_ATTR_INTS, length, .ints = (values)})
#define TEXT_ATTR(key, value) ((wgops_attr){key, WGOPS_ATTR_TEXT, .text = (value)})
#define OP(name, ...)                             \
  (&(wgops_op){name, (wgops_attr[]){__VA_ARGS__}, \
               sizeof((wgops_attr[]){__VA_ARGS__}) / sizeof(wgops_attr)})
#define APPLY(trial, op, ...)                                   \
  wgops_apply((trial)->graph, op, (wgops_value[]){__VA_ARGS__}, \
              sizeof((wgops_value[]){__VA_ARGS__}) / sizeof(wgops_value), NULL, 1)
