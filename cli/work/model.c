// Workloads whose graph comes from a file.
#include <string.h>

#include "work/workload.h"

static const char *input_names(const workload *work) {
  const char *names = "";
  for (int i = 0; i < work->input_count && strlen(names) < 1000; i++) {
    names = own_text(work->owner, "%s %s", names, wgops_graph_input(work->graph, i)->name);
  }
  return names;
}

static wgops_status bind_by_name(workload *work, const source *source) {
  for (int i = 0; i < work->input_count; i++) {
    if (strcmp(source->name, wgops_graph_input(work->graph, i)->name) != 0) continue;
    if (work->inputs[i]) return invalid("'%s' is given twice", source->name);
    work->inputs[i] = source->tensor;
    return WGOPS_OK;
  }
  return invalid("the model has no input named '%s'; it takes:%s", source->name, input_names(work));
}

wgops_status workload_bind_model(workload *work, wgops_graph *graph) {
  work->graph = graph;
  work->input_count = wgops_graph_input_count(graph);
  work->inputs = OWN(work->owner, wgops_tensor *, work->input_count);
  if (work->source_count != work->input_count) {
    return invalid("the model takes %d inputs, not %d:%s", work->input_count, work->source_count,
                   input_names(work));
  }
  for (int i = 0; i < work->source_count; i++) {
    if (work->sources[i].name) TRY(bind_by_name(work, &work->sources[i]));
  }
  for (int i = 0, place = 0; i < work->source_count; i++) {
    if (work->sources[i].name) continue;
    while (work->inputs[place]) place++;
    work->inputs[place] = work->sources[i].tensor;
  }
  work->output_count = wgops_graph_output_count(graph);
  work->outputs = OWN(work->owner, output, work->output_count);
  for (int i = 0; i < work->output_count; i++) {
    work->outputs[i].name = wgops_graph_output(graph, i)->name;
  }
  return WGOPS_OK;
}
