#include <errno.h>
#include <locale.h>
#include <string.h>

#include "commands/commands.h"
#include "interrupt.h"
#include "report/terminal.h"

static const command *const commands[] = {&devices_command, &ops_command,    &run_command,
                                          &explain_command, &export_command, &test_command,
                                          &bench_command,   &tune_command,   &compare_command};

static void print_usage(FILE *out) {
  fputs(
      "Usage: wgops COMMAND [OPTION]... [OPERAND]...\n"
      "Runs, checks, times and tunes ONNX operators on a GPU or the CPU.\n\n",
      out);
  for (int i = 0; i < COUNT_OF(commands); i++) {
    fprintf(out, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
  }
  fputs("\nSee 'wgops COMMAND --help' for more, and 'wgops --version'.\n", out);
}

static wgops_status dispatch(invocation *call, int argc, char **argv) {
  const char *name = argv[0];
  if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
    print_usage(stdout);
    return WGOPS_OK;
  }
  if (strcmp(name, "--version") == 0) {
    printf("wgops %s\n", wgops_version());
    return WGOPS_OK;
  }
  for (int i = 0; i < COUNT_OF(commands); i++) {
    if (strcmp(name, commands[i]->name) == 0) call->command = commands[i];
  }
  if (!call->command) return invalid("unknown command '%s'; see 'wgops --help'", name);
  TRY(options_parse(call, argc, argv));
  if (!option(call, OPTION_HELP)) return call->command->run(call);
  options_print_help(call->command);
  return WGOPS_OK;
}

int main(int argc, char **argv) {
  if (argc < 2) {
    print_usage(stderr);
    return EXIT_BAD_INPUT;
  }
  setlocale(LC_CTYPE, "C.UTF-8");  // That of names in specs, whatever the user's is.
  invocation call = {.out = stdout};
  wgops_status status = dispatch(&call, argc - 1, argv + 1);
  if ((fflush(stdout) != 0 || ferror(stdout)) && status == WGOPS_OK && !interrupted) {
    status = fail(WGOPS_IO_FAILED, "cannot write to standard output: %s", strerror(errno));
  }
  if (status != WGOPS_OK) {
    print_error();
    call.exit_status = status == WGOPS_DEVICE_FAILED ? EXIT_DEVICE_FAILED : EXIT_BAD_INPUT;
  }
  owner_release(&call.owner);
  return call.exit_status;
}
