// The command line.
#pragma once

#include "common.h"

typedef enum option_id {
  OPTION_DEVICE,
  OPTION_THREADS,
  OPTION_DEFAULT_LIMITS,
  OPTION_UNTUNED,
  OPTION_OP,
  OPTION_PRESET,
  OPTION_PRIMARY,
  OPTION_CASE,
  OPTION_DIM,
  OPTION_INPUT,
  OPTION_COLD,
  OPTION_WALL,
  OPTION_CALLS,
  OPTION_ATTR,
  OPTION_OPSET,
  OPTION_OUTPUT,
  OPTION_JSON,
  OPTION_HTML,
  OPTION_HELP,
  OPTION_COUNT,
} option_id;

#define TAKES(name) (1U << OPTION_##name)
#define TAKES_DEVICE_OPTIONS (TAKES(DEVICE) | TAKES(THREADS) | TAKES(DEFAULT_LIMITS))
#define TAKES_CASE_OPTIONS \
  (TAKES(OP) | TAKES(PRESET) | TAKES(PRIMARY) | TAKES(CASE) | TAKES(DIM) | TAKES(INPUT))

typedef struct words {
  const char **at;
  int count;
} words;

// One run of a command.
typedef struct invocation {
  const struct command *command;
  words operands;
  words options[OPTION_COUNT];  // A value for each time that an option is given; "" for a flag.
  FILE *out;                    // Standard output, unless an output file goes there.
  owner owner;
  int exit_status;  // Counts when the command returns WGOPS_OK.
} invocation;

typedef struct command {
  const char *name, *operands, *summary;
  int least_operands, most_operands;
  unsigned options;
  wgops_status (*run)(invocation *call);
} command;

// `argv` starts with the command's name.
wgops_status options_parse(invocation *call, int argc, char **argv);
void options_print_help(const command *command);

// The last value given, or NULL.
const char *option(const invocation *call, option_id id);
// Leaves `out_number` as it is when the option is not given.
wgops_status option_count(const invocation *call, option_id id, int *out_number);

// Opens and names the device that the options ask for. The invocation owns it.
wgops_status open_device(invocation *call, bool untuned, wgops_device **out_device);
