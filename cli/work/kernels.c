#include "work/kernels.h"

#include "files.h"

static json_t *json_of_tuning(const wgops_tuning *tuning) {
  json_t *tunables = json_object();
  for (wgops_knob knob = 0; knob < WGOPS_KNOB_COUNT; knob++) {
    if (!tuning->knobs[knob]) continue;
    json_object_set_new(tunables, wgops_knob_name(knob), json_integer(tuning->knobs[knob]));
  }
  return tunables;
}

wgops_status kernels_describe(owner *owner, wgops_plan *plan, bool with_source,
                              json_t **out_kernels) {
  *out_kernels = own_json(owner, json_array());
  for (int i = 0; i < wgops_plan_kernel_count(plan); i++) {
    wgops_kernel_info info;
    TRY(wgops_plan_kernel(plan, i, &info));
    json_array_append_new(
        *out_kernels,
        json_pack("{ss ss so so ss*}", "name", info.name, "operators", info.operators, "extents",
                  json_of_shape(&info.extents), "tunables", json_of_tuning(&info.tuning), "source",
                  with_source ? info.source : NULL));
  }
  return WGOPS_OK;
}

wgops_status kernel_tune(wgops_plan *plan, int index, const json_t *tunables) {
  wgops_tuning tuning = {0};
  for (wgops_knob knob = 0; knob < WGOPS_KNOB_COUNT; knob++) {
    tuning.knobs[knob] = (int)json_integer_value(json_object_get(tunables, wgops_knob_name(knob)));
  }
  return wgops_plan_tune(plan, index, &tuning);
}

wgops_status kernel_space(owner *owner, wgops_plan *plan, int index, json_t *wanted,
                          json_t **out_space) {
  wgops_kernel_info info;
  TRY(wgops_plan_kernel(plan, index, &info));
  *out_space = own_json(owner, json_object());
  for (wgops_knob knob = 0; knob < WGOPS_KNOB_COUNT; knob++) {
    if (!info.tuning.knobs[knob] && !info.choices[knob]) continue;
    json_t *values = json_array();
    json_object_set_new(*out_space, wgops_knob_name(knob), values);
    for (const int *choice = info.choices[knob]; choice && *choice; choice++) {
      json_array_append_new(values, json_integer(*choice));
    }
    json_array_extend(values, json_object_get(wanted, wgops_knob_name(knob)));
    if (knob == WGOPS_WORKGROUP_SIZE)
      json_array_extend(values, json_object_get(wanted, "workgroupSize"));
  }
  return WGOPS_OK;
}
