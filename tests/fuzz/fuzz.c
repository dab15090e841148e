// libFuzzer's entry points. $WGOPS_FUZZ names the target.
#include "fuzz.h"

#include <errno.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/numbers.h"

static const struct {
  const char *name;
  fuzz_target *run;
} targets[] = {
    {"spec", fuzz_spec}, {"formula", fuzz_formula},         {"npy", fuzz_npy},
    {"onnx", fuzz_onnx}, {"safetensors", fuzz_safetensors}, {"tuning", fuzz_tuning},
};

// Every target's input goes where the tuning cache is looked for, within the current folder.
static const char path[] = "wgops/tuning.json";

static fuzz_target *target;
static wgops_device *cpu;

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*)
int LLVMFuzzerInitialize(void);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int __real_posix_memalign(void **out_memory, size_t alignment, size_t bytes);
int __wrap_posix_memalign(void **out_memory, size_t alignment, size_t bytes);

// Tensors come from here. Large ones are valid, but would only slow the search.
int __wrap_posix_memalign(void **out_memory, size_t alignment, size_t bytes) {
  return bytes > 256 << 10 ? ENOMEM : __real_posix_memalign(out_memory, alignment, bytes);
}
// NOLINTEND(*-reserved-identifier,cert-dcl*)

int LLVMFuzzerInitialize(void) {
  const char *name = getenv("WGOPS_FUZZ");
  for (int i = 0; name && i < COUNT_OF(targets); i++) {
    if (strcmp(name, targets[i].name) == 0) target = targets[i].run;
  }
  omp_set_num_threads(1);
  setenv("XDG_CACHE_HOME", ".", 1);
  mkdir("wgops", 0700);
  wgops_device_options options = {.name = "cpu", .untuned = true};
  if (target && wgops_device_open(&options, &cpu) == WGOPS_OK) return 0;
  fprintf(stderr, "%s\n", target ? wgops_last_error() : "WGOPS_FUZZ names no target");
  exit(EXIT_FAILURE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  remove(path);
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(data, 1, size, file) != size || fclose(file) != 0) abort();
  target(cpu, path);
  return 0;
}
