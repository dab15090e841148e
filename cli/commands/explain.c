#include "commands/commands.h"
#include "report/report.h"
#include "spec/fields.h"
#include "spec/operands.h"
#include "work/kernels.h"

static wgops_status explain(invocation *call) {
  workload work;
  TRY(operands_read(call, &work));
  wgops_device *device = NULL;
  TRY(open_device(call, false, &device));
  trial trial;
  TRY(trial_open(&work, device, &trial));
  json_t *kernels = NULL;
  TRY(kernels_describe(work.owner, trial.plan, true, &kernels));
  int count = (int)json_array_size(kernels);
  fprintf(call->out, "%d kernel%s\n", count, count == 1 ? "" : "s");
  for (int i = 0; i < count; i++) {
    wgops_kernel_info info;
    TRY(wgops_plan_kernel(trial.plan, i, &info));
    fprintf(call->out, "%3d  %s over %s: %s\n     %s\n", i + 1, info.name,
            wgops_shape_format(&info.extents).text, info.operators,
            tunables_text(work.owner, field(json_array_get(kernels, (size_t)i), "tunables")));
  }
  return report_save_list(call, "kernels", kernels);
}

const command explain_command = {
    .name = "explain",
    .operands = OPERANDS_USAGE,
    .summary = "Show the kernels that run would use, and what went into each",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = TAKES_OPERAND_OPTIONS | TAKES(JSON),
    .run = explain,
};
