#include "commands/commands.h"
#include "report/terminal.h"
#include "spec/operands.h"

static wgops_status export_plan(invocation *call) {
  const char *folder = option(call, OPTION_OUTPUT);
  if (!folder) return invalid("say where the plan goes, with -o FOLDER/");
  workload work;
  TRY(operands_read(call, &work));
  TRY(wgops_export(work.graph, work.inputs, work.input_count, folder));
  print_text(call->out, folder, 0);
  fputs(": serve this folder, and import wgops.js from it\n", call->out);
  return WGOPS_OK;
}

const command export_command = {
    .name = "export",
    .operands = OPERANDS_USAGE " -o FOLDER/",
    .summary = "Write a plan for these input shapes, with JavaScript that runs it in a browser",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = TAKES(ATTR) | TAKES(OPSET) | TAKES(OUTPUT),
    .run = export_plan,
};
