// What the command parses.
#include "files.h"
#include "fuzz.h"
#include "spec/case.h"
#include "spec/fields.h"
#include "spec/formula.h"

static void try_case(wgops_device *cpu, const spec_case *entry) {
  owner owner = {0};
  workload work;
  if (case_read(&owner, entry, cpu, &work) == WGOPS_OK) run_if_small(cpu, work.graph, work.inputs);
  json_t *tunables = NULL;
  case_first_tunables(&owner, entry, &tunables);
  const json_t *metric = json_array_get(field(field(entry->fields, "bench"), "metrics"), 0);
  double value = 0;
  if (field(metric, "value")) formula_evaluate(field(metric, "value"), entry, tunables, &value);
  owner_release(&owner);
}

void fuzz_spec(wgops_device *cpu, const char *path) {
  invocation call = {.operands = {&path, 1}};
  case_list cases;
  if (specs_load(&call, &cases) == WGOPS_OK) {
    for (int i = 0; i < cases.count; i++) try_case(cpu, &cases.at[i]);
  }
  owner_release(&call.owner);
}

void fuzz_formula(wgops_device *cpu, const char *path) {
  (void)cpu;
  owner owner = {0};
  json_t *fields = json_pack("{s{si ss} s{s[ii]} s{s{s[iii]}}}", "args", "n", 7, "dtype", "int4",
                             "attrs", "axes", 0, 1, "inputs", "x", "shape", 2, 0, 3);
  spec_case entry = {.fields = own_json(&owner, fields)};
  const char *text = NULL;
  double value = 0;
  if (text_load(&owner, path, &text) == WGOPS_OK) {
    formula_evaluate(own_json(&owner, json_string_nocheck(text)), &entry, field(fields, "args"),
                     &value);
  }
  owner_release(&owner);
}
