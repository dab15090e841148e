#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "commands/commands.h"
#include "files.h"
#include "report/terminal.h"
#include "spec/operands.h"

// A model's output names may hold slashes, and must not lead out of the folder.
static const char *path_within(owner *owner, const char *folder, const char *name) {
  char *file = own_text(owner, "%s", name);
  for (char *slash; (slash = strchr(file, '/'));) *slash = '_';
  return own_text(owner, "%s%s%s.npy", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", file);
}

static wgops_status choose_paths(const workload *work, const char *target, const char **out_paths) {
  if (!is_folder(target)) {
    for (int i = 0; i < work->output_count; i++) out_paths[i] = target;
    if (work->output_count == 1 || is_safetensors(target)) return WGOPS_OK;
    return invalid("there are %d outputs, so -o takes a FOLDER/ or a .safetensors file",
                   work->output_count);
  }
  json_t *taken = own_json(work->owner, json_object());
  for (int i = 0; i < work->output_count; i++) {
    out_paths[i] = path_within(work->owner, target, work->outputs[i].name);
    if (json_object_get(taken, out_paths[i]))
      return invalid("two outputs would be %s", out_paths[i]);
    json_object_set_new_nocheck(taken, out_paths[i], json_true());
  }
  return WGOPS_OK;
}

static wgops_status save_together(const trial *trial, const char *path) {
  const workload *work = trial->work;
  wgops_named_tensor *named = OWN(work->owner, wgops_named_tensor, work->output_count);
  for (int i = 0; i < work->output_count; i++) {
    named[i] = (wgops_named_tensor){work->outputs[i].name, trial->outputs[i]};
  }
  return wgops_safetensors_save(path, named, work->output_count);
}

static wgops_status run(invocation *call) {
  const char *target = option(call, OPTION_OUTPUT);
  if (!target) return invalid("say where the result goes, with -o OUT.npy or -o FOLDER/");
  workload work;
  TRY(operands_read(call, &work));
  const char **paths = OWN(work.owner, const char *, work.output_count + 1);
  TRY(choose_paths(&work, target, paths));
  wgops_device *device = NULL;
  TRY(open_device(call, false, &device));
  trial trial;
  TRY(trial_open(&work, device, &trial));
  if (is_folder(target) && mkdir(target, 0777) != 0 && errno != EEXIST) {
    return fail(WGOPS_IO_FAILED, "cannot make %s: %s", target, strerror(errno));
  }
  bool is_one_file = is_safetensors(target);
  if (is_one_file) TRY(save_together(&trial, target));
  for (int i = 0; i < work.output_count; i++) {
    const wgops_tensor *output = trial.outputs[i];
    if (!is_one_file) TRY(wgops_npy_save(paths[i], output));
    print_text(call->out, is_one_file ? work.outputs[i].name : paths[i], 0);
    fprintf(call->out, ": %s %s\n", wgops_dtype_name(wgops_tensor_dtype(output)),
            wgops_shape_format(wgops_tensor_shape(output)).text);
  }
  return WGOPS_OK;
}

const command run_command = {
    .name = "run",
    .operands = OPERANDS_USAGE " -o FILE|FOLDER/",
    .summary = "Run an operator or a model on .npy or .safetensors files",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .options = TAKES_OPERAND_OPTIONS | TAKES(OUTPUT),
    .run = run,
};
