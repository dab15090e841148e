// judge MODEL.onnx FOLDER holds results from elsewhere to the reference's documented accuracy. The
// folder has input_N.npy for each input, and the bytes of each output in output_N.bin.
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "wgops_lab.h"

enum { MOST_PORTS = 1024 };

static void require(bool condition, const char *what) {
  if (condition) return;
  printf("%s: %s\n", what, wgops_last_error());
  exit(2);
}

static void overwrite(wgops_tensor *tensor, const char *path) {
  FILE *file = fopen(path, "rb");
  size_t bytes = wgops_tensor_bytes(tensor);
  require(file && fread(wgops_tensor_data(tensor), 1, bytes, file) == bytes, path);
  require(fgetc(file) == EOF, path);
  fclose(file);
}

int main(int argc, char **argv) {
  static wgops_graph *graph;
  static wgops_tensor *inputs[MOST_PORTS], *outputs[MOST_PORTS];
  char path[PATH_MAX];
  require(argc == 3 && wgops_onnx_load(argv[1], &graph) == WGOPS_OK, "model");
  require(wgops_graph_input_count(graph) + wgops_graph_output_count(graph) <= MOST_PORTS, "ports");
  for (int n = 0; n < wgops_graph_input_count(graph); n++) {
    snprintf(path, sizeof path, "%s/input_%d.npy", argv[2], n);
    require(wgops_npy_load(path, &inputs[n]) == WGOPS_OK, path);
  }
  require(wgops_reference_run(graph, inputs, outputs) == WGOPS_OK, "reference");
  for (int n = 0; n < wgops_graph_output_count(graph); n++) {
    snprintf(path, sizeof path, "%s/output_%d.bin", argv[2], n);
    overwrite(outputs[n], path);
  }
  wgops_verdict verdict;
  require(wgops_reference_check(graph, inputs, outputs, NULL, &verdict) == WGOPS_OK, "check");
  printf("%" PRId64 " of %" PRId64 " elements wrong\n", verdict.wrong, verdict.checked);
  if (!verdict.wrong) return 0;
  printf("%s[%" PRId64 "] has bits %" PRIx64 ", not %" PRIx64 "\n",
         wgops_graph_output(graph, verdict.output)->name, verdict.index, verdict.actual_bits,
         verdict.expected_bits);
  return 1;
}
