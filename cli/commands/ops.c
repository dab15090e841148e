#include "commands/commands.h"
#include "report/report.h"

static wgops_status list_ops(invocation *call) {
  json_t *ops = own_json(&call->owner, json_array());
  wgops_op_info op;
  for (int i = 0; wgops_op_at(i, &op); i++) {
    fprintf(call->out, "%-26s (%s) -> (%s)%s%s\n", op.name, op.inputs, op.outputs,
            *op.attrs ? "  " : "", op.attrs);
    json_array_append_new(
        ops, json_pack("{ss si ss ss ss}", "name", op.name, "first_opset", op.first_opset, "inputs",
                       op.inputs, "outputs", op.outputs, "attrs", op.attrs));
  }
  return report_save_list(call, "ops", ops);
}

const command ops_command = {
    .name = "ops",
    .operands = "",
    .summary = "List the operators, with their inputs, outputs and attributes",
    .options = TAKES(JSON),
    .run = list_ops,
};
