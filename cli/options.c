#include "options.h"

#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
  const char *name, *value, *help;
  char letter;
} table[OPTION_COUNT] = {
    [OPTION_DEVICE] = {"device", "NAME",
                       "auto, gpu, cpu or a number; default $WGOPS_DEVICE, or auto", 0},
    [OPTION_THREADS] = {"threads", "N", "the most CPU threads to use", 0},
    [OPTION_DEFAULT_LIMITS] = {"default-limits", NULL, "keep to what every WebGPU device has", 0},
    [OPTION_UNTUNED] = {"untuned", NULL, "ignore the tuning cache", 0},
    [OPTION_OP] = {"op", "NAME", "the operator, whatever the spec says", 0},
    [OPTION_PRESET] = {"preset", "NAME", "only cases of this preset; may repeat", 0},
    [OPTION_PRIMARY] = {"primary", NULL, "only headline cases", 0},
    [OPTION_CASE] = {"case", "GLOB", "only cases whose name matches; may repeat", 0},
    [OPTION_DIM] = {"dim", "NAME=SIZE", "the size of a model's named dimension; may repeat", 0},
    [OPTION_INPUT] = {"input", "NAME=FILE", "a model's input, in place of one made up; may repeat",
                      0},
    [OPTION_COLD] = {"cold", NULL, "keep the tensors out of the cache", 0},
    [OPTION_WALL] = {"wall", NULL, "time by the host's clock", 0},
    [OPTION_CALLS] = {"calls", NULL, "as --wall, with single calls in place of a plan", 0},
    [OPTION_ATTR] = {"attr", "KEY=VALUE", "an attribute, with commas in a list; may repeat", 0},
    [OPTION_OPSET] = {"opset", "N", "the operator's opset; default the newest", 0},
    [OPTION_OUTPUT] = {"output", "PATH", "FOLDER/, or for run also OUT.npy or OUT.safetensors",
                       'o'},
    [OPTION_JSON] = {"json", "FILE", "write the results as JSON too", 0},
    [OPTION_HTML] = {"html", "FILE", "write them as a page with charts too", 0},
    [OPTION_HELP] = {"help", NULL, "print this text", 'h'},
};

static bool takes(const command *command, int id) {
  return (command->options | TAKES(HELP)) >> id & 1;
}

// What getopt_long() returns for the option.
static int code_of(int id) { return table[id].letter ? table[id].letter : 256 + id; }

void options_print_help(const command *command) {
  printf("Usage: wgops %s [OPTION]... %s\n%s.\n\n", command->name, command->operands,
         command->summary);
  for (int id = 0; id < OPTION_COUNT; id++) {
    if (!takes(command, id)) continue;
    int width = table[id].letter ? printf("  -%c, ", table[id].letter) : printf("      ");
    width += printf("--%s %s", table[id].name, table[id].value ? table[id].value : "");
    printf("%*s%s\n", 25 - width, "", table[id].help);
  }
}

const char *option(const invocation *call, option_id id) {
  const words *values = &call->options[id];
  return values->count ? values->at[values->count - 1] : NULL;
}

wgops_status option_count(const invocation *call, option_id id, int *out_number) {
  const char *text = option(call, id);
  if (!text) return WGOPS_OK;
  char *end = NULL;
  long number = strtol(text, &end, 10);
  if (*end || number < 1 || number > 4096) {
    return invalid("--%s takes a number from 1 to 4096, not '%s'", table[id].name, text);
  }
  *out_number = (int)number;
  return WGOPS_OK;
}

static bool same_file(const struct stat *a, const struct stat *b) {
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

// Finds a mistyped path before the work rather than after it.
static wgops_status check_output(invocation *call, option_id id) {
  const char *path = option(call, id);
  struct stat file;
  struct stat other;
  if (stat(path, &file) != 0) {
    if (*path && access(dirname(own_text(&call->owner, "%s", path)), W_OK) == 0) return WGOPS_OK;
    return fail(WGOPS_IO_FAILED, "cannot write %s: %s", path, strerror(errno));
  }
  if (S_ISDIR(file.st_mode) && id != OPTION_OUTPUT)
    return invalid("cannot write %s: it is a folder", path);
  if (fstat(STDOUT_FILENO, &other) == 0 && same_file(&file, &other)) call->out = stderr;
  for (int i = 0; i < call->operands.count && id != OPTION_OUTPUT; i++) {
    if (stat(call->operands.at[i], &other) == 0 && same_file(&file, &other)) {
      return invalid("%s is an input, and would be overwritten", path);
    }
  }
  return WGOPS_OK;
}

static wgops_status read_options(invocation *call, int argc, char **argv) {
  struct option known[OPTION_COUNT + 1] = {0};
  for (int id = 0, count = 0; id < OPTION_COUNT; id++) {
    call->options[id].at = OWN(&call->owner, const char *, argc);
    if (!takes(call->command, id)) continue;
    known[count++] = (struct option){table[id].name, table[id].value != NULL, NULL, code_of(id)};
  }
  const char *letters = takes(call->command, OPTION_OUTPUT) ? ":ho:" : ":h";
  for (int code; (code = getopt_long(argc, argv, letters, known, NULL)) != -1;) {
    if (code == ':') return invalid("%s needs a value", argv[optind - 1]);
    int id = 0;
    while (id < OPTION_COUNT && code_of(id) != code) id++;
    if (id == OPTION_COUNT) {
      const char *typed =
          optopt && optopt < 256 ? own_text(&call->owner, "-%c", optopt) : argv[optind - 1];
      return invalid("unknown option %s; see 'wgops %s --help'", typed, argv[0]);
    }
    words *values = &call->options[id];
    if (optarg || !values->count) values->at[values->count++] = optarg ? optarg : "";
  }
  call->operands = (words){(const char **)argv + optind, argc - optind};
  return WGOPS_OK;
}

wgops_status options_parse(invocation *call, int argc, char **argv) {
  const command *command = call->command;
  TRY(read_options(call, argc, argv));
  if (option(call, OPTION_HELP)) return WGOPS_OK;
  if (call->operands.count < command->least_operands ||
      call->operands.count > command->most_operands) {
    return invalid("usage: wgops %s [OPTION]... %s", command->name, command->operands);
  }
  const char *json = option(call, OPTION_JSON), *html = option(call, OPTION_HTML);
  if (json && html && strcmp(json, html) == 0)
    return invalid("--json and --html name the same file");
  for (option_id id = OPTION_OUTPUT; id <= OPTION_HTML; id++) {
    if (option(call, id)) TRY(check_output(call, id));
  }
  return WGOPS_OK;
}

static void release_device(void *slot) { wgops_device_release(*(wgops_device **)slot); }

wgops_status open_device(invocation *call, bool untuned, wgops_device **out_device) {
  wgops_device_options options = {.name = option(call, OPTION_DEVICE),
                                  .default_limits = option(call, OPTION_DEFAULT_LIMITS) != NULL,
                                  .untuned = untuned || option(call, OPTION_UNTUNED)};
  TRY(option_count(call, OPTION_THREADS, &options.threads));
  wgops_device **slot = own_array(&call->owner, 1, sizeof(void *), release_device);
  TRY(wgops_device_open(&options, slot));
  *out_device = *slot;
  const wgops_device_info *info = wgops_device_describe(*slot);
  fprintf(call->out, "Device: %s (%s)\n", info->name, info->driver);
  return WGOPS_OK;
}
