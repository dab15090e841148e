#include "commands/suite.h"

#include <omp.h>

#include "interrupt.h"
#include "report/report.h"
#include "report/terminal.h"
#include "spec/case.h"

// Only a model's graph tells which operators it has.
static void name_operators(const workload *work, json_t *result) {
  const char *name = "";
  const char *op = NULL;
  for (int i = 0; (op = wgops_graph_operator(work->graph, i)); i++) {
    name = chain_name(work->owner, name, (size_t)i, op);
  }
  json_object_set_new(result, "op", json_string(name));
}

static wgops_status run_case(const spec_case *entry, wgops_device *device, double opening_seconds,
                             case_action *action, json_t *result) {
  double start = omp_get_wtime() - opening_seconds;
  owner owner = {0};
  workload work;
  trial trial;
  wgops_status status = case_read(&owner, entry, device, &work);
  if (status == WGOPS_OK && !work.nodes) name_operators(&work, result);
  if (status == WGOPS_OK) status = trial_judge(&work, device, &trial);
  if (status == WGOPS_OK && work.is_whole_model) {
    json_object_set_new(result, "first_result_us", json_real((trial.first_run_end - start) * 1e6));
  }
  if (status == WGOPS_OK && !work.must_fail && action) status = action(entry, &trial, result);
  owner_release(&owner);
  return status;
}

wgops_status suite_run(invocation *call, bool untuned, case_action *action) {
  case_list cases;
  TRY(specs_load(call, &cases));
  wgops_device *device = NULL;
  double start = omp_get_wtime();
  TRY(open_device(call, untuned, &device));
  double opening_seconds = omp_get_wtime() - start;
  int name_width = 16;
  for (int i = 0; i < cases.count; i++) name_width = widen_column(name_width, cases.at[i].name);
  report report = report_begin(call, device, name_width);
  catch_interrupts();
  wgops_status status = WGOPS_OK;
  for (int i = 0; i < cases.count && !interrupted && status != WGOPS_DEVICE_FAILED; i++) {
    const spec_case *entry = &cases.at[i];
    progress_show(i, cases.count, entry->name);
    json_t *result = report_add(&report, entry->path, entry->name, entry->op);
    status = run_case(entry, device, opening_seconds, action, result);
    progress_clear();
    report_settle(&report, result, status);
  }
  return report_end(&report);
}
