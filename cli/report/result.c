#include "report/result.h"

#include <string.h>

#include "files.h"

static const char *status_name(wgops_status status) {
  if (status == WRONG_RESULT) return "wrong";
  switch (status) {
    case WGOPS_OK: return "ok";
    case WGOPS_UNSUPPORTED:
    case WGOPS_OUT_OF_MEMORY: return "unsupported";
    default: return "invalid";
  }
}

void result_set_status(json_t *result, wgops_status status) {
  json_object_set_new(result, "status", json_string(status_name(status)));
  if (status != WGOPS_OK) json_object_set_new(result, "message", json_of_bytes(wgops_last_error()));
}

bool result_is(const json_t *result, const char *status) {
  return strcmp(text_at(result, "status"), status) == 0;
}

const char *time_text(owner *owner, double microseconds) {
  if (microseconds <= 0) return "-";
  bool is_long = microseconds >= 1e4;
  double amount = is_long ? microseconds / 1e3 : microseconds;
  return own_text(owner, "%.*f %s", amount < 100 ? 2 : amount < 1000, amount,
                  is_long ? "ms" : "us");
}

const char *tunables_text(owner *owner, json_t *tunables) {
  const char *text = "";
  FOR_EACH_MEMBER(name, value, tunables) {
    text = own_text(owner, "%s%s%s=%g", text, *text ? " " : "", name,
                    json_is_true(value) ? 1 : json_number_value(value));
  }
  return text;
}

json_t *json_of_device(const wgops_device_info *info) {
  static const char *const kinds[] = {[WGOPS_DEVICE_CPU] = "cpu",
                                      [WGOPS_DEVICE_GPU] = "gpu",
                                      [WGOPS_DEVICE_SOFTWARE_GPU] = "software gpu"};
  return json_pack("{so so ss sI}", "name", json_of_bytes(info->name), "driver",
                   json_of_bytes(info->driver), "kind", kinds[info->kind], "max_tensor_bytes",
                   (json_int_t)info->max_tensor_bytes);
}
