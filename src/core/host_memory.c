#include "core/host_memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/numbers.h"
#include "core/status.h"
#include "core/team.h"

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

wgops_status host_allocate(int64_t bytes, void **out_memory) {
  size_t size = (size_t)round_up(max64(bytes, 1), CACHE_LINE);
  bool huge = size >= HUGE_PAGE;
  if (posix_memalign(out_memory, huge ? HUGE_PAGE : CACHE_LINE, size) != 0) {
    return fail(WGOPS_OUT_OF_MEMORY, "out of host memory for %" PRId64 " bytes", bytes);
  }
#ifdef MADV_HUGEPAGE
  // Scattered reads from small pages spend most of their time on address translation.
  if (huge) madvise(*out_memory, size, MADV_HUGEPAGE);
#endif
  return WGOPS_OK;
}

typedef struct copy {
  char *to;
  const char *from;
  int64_t bytes;
  int parts;
} copy;

static void copy_part(void *context, int part) {
  const copy *copy = context;
  int64_t start = share_start(copy->bytes, part, copy->parts);
  int64_t end = share_start(copy->bytes, part + 1, copy->parts);
  memcpy(copy->to + start, copy->from + start, (size_t)(end - start));
}

void host_copy(void *to, const void *from, int64_t bytes) {
  enum { LEAST_PART = 1 << 20, THREADS_TO_FILL_THE_BUS = 8 };
  int parts = (int)clamp64(bytes / LEAST_PART, 1, THREADS_TO_FILL_THE_BUS);
  if (bytes) team_run(0, parts, copy_part, &(copy){to, from, bytes, parts});
}
