#include "core/host_memory.h"

#include <inttypes.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/numbers.h"
#include "core/status.h"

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

void host_copy(void *to, const void *from, int64_t bytes) {
  enum { PIECE = 1 << 20, THREADS_TO_FILL_THE_BUS = 8 };
  int threads = (int)min64(min64(bytes / PIECE, THREADS_TO_FILL_THE_BUS), host_thread_limit());
  if (threads <= 1) {
    if (bytes) memcpy(to, from, (size_t)bytes);
    return;
  }
#pragma omp parallel for num_threads(threads)
  for (int64_t at = 0; at < bytes; at += PIECE) {
    memcpy((char *)to + at, (const char *)from + at, (size_t)min64(PIECE, bytes - at));
  }
}

static bool forked;
static void note_fork(void) { forked = true; }
__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, note_fork);
}

int host_thread_limit(void) { return forked ? 1 : omp_get_max_threads(); }
