// Running a workload the way that an eager program does: one call for each node.
#include "work/trial.h"

typedef struct caller {
  trial *trial;
  wgops_tensor **sources;
  wgops_tensor **values;     // By number.
  wgops_tensor **arguments;  // Room for any node's inputs and outputs.
} caller;

static wgops_status call_node(caller *caller, const node *node) {
  wgops_tensor **inputs = caller->arguments;
  wgops_tensor **outputs = inputs + node->input_count;
  for (int i = 0; i < node->input_count; i++) inputs[i] = caller->values[node->inputs[i]];
  for (int i = 0; i < node->output_count; i++) outputs[i] = NULL;
  TRY(wgops_call(caller->trial->device, &node->op, inputs, node->input_count, outputs,
                 node->output_count));
  for (int i = 0; i < node->output_count; i++) {
    if (node->outputs[i]) {
      caller->values[node->outputs[i]] = outputs[i];
    } else {
      wgops_tensor_release(outputs[i]);
    }
  }
  return WGOPS_OK;
}

static wgops_status run_calls(void *self, int copy) {
  caller *caller = self;
  const workload *work = caller->trial->work;
  for (int i = 0; i < work->source_count; i++) {
    caller->values[i + 1] = caller->sources[copy * work->source_count + i];
  }
  wgops_status status = WGOPS_OK;
  for (int i = 0; i < work->node_count && status == WGOPS_OK; i++) {
    status = call_node(caller, &work->nodes[i]);
  }
  for (int value = work->source_count + 1; value <= work->value_count; value++) {
    wgops_tensor_release(caller->values[value]);
    caller->values[value] = NULL;
  }
  return status;
}

wgops_status calls_runner(trial *trial, runner *out_runner) {
  const workload *work = trial->work;
  int room = 0;
  for (int i = 0; i < work->node_count; i++) {
    room += work->nodes[i].input_count + work->nodes[i].output_count;
  }
  caller *self = OWN(work->owner, caller, 1);
  *self = (caller){.trial = trial,
                   .values = OWN(work->owner, wgops_tensor *, work->value_count + 1),
                   .arguments = OWN(work->owner, wgops_tensor *, room)};
  *out_runner = (runner){.self = self, .run = run_calls};
  return trial_sources(trial, &self->sources);
}
