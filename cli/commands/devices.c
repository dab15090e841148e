#include "commands/commands.h"
#include "report/report.h"

static wgops_status list_devices(invocation *call) {
  enum { MAX_DEVICES = 64 };
  wgops_device_info *infos = OWN(&call->owner, wgops_device_info, MAX_DEVICES);
  int count = wgops_device_list(infos, MAX_DEVICES);
  json_t *devices = own_json(&call->owner, json_array());
  for (int i = 0; i < count && i < MAX_DEVICES; i++) {
    json_t *device = json_of_device(&infos[i]);
    json_object_set_new(device, "number", json_integer(i));
    json_array_append_new(devices, device);
    fprintf(call->out, "%d  %-12s  %s (%s)\n", i, text_at(device, "kind"), infos[i].name,
            infos[i].driver);
  }
  return report_save_list(call, "devices", devices);
}

const command devices_command = {
    .name = "devices",
    .operands = "",
    .summary = "List the devices, with the numbers that --device takes",
    .options = TAKES(JSON),
    .run = list_devices,
};
