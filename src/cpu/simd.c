#include "cpu/simd.h"

#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "core/status.h"

const float opaque_zero = 0;

#define SIMD(isa)                                                                    \
  {                                                                                  \
#isa, &arithmetic_##isa, &maths_##isa, &casts_##isa, &moves_##isa, &folds_##isa, \
        &products_##isa, fusions_##isa                                               \
  }

#ifdef WITH_AVX
static const simd sets[] = {SIMD(portable), SIMD(avx2), SIMD(avx512)};

// Every processor with AVX2 and FMA has F16C too.
static int best_supported(void) {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
  bool has_avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512vl");
  return has_avx512 ? 2 : 1;
}
#else
static const simd sets[] = {SIMD(portable)};

static int best_supported(void) { return 0; }
#endif

wgops_status simd_choose(const simd **out_simd) {
  *out_simd = &sets[best_supported()];
  const char *limit = getenv("WGOPS_SIMD");
  if (!limit || !*limit) return WGOPS_OK;
  for (int i = 0; i < COUNT_OF(sets); i++) {
    if (strcmp(limit, sets[i].name) != 0) continue;
    *out_simd = &sets[min64(i, best_supported())];
    return WGOPS_OK;
  }
  return fail(WGOPS_INVALID, "WGOPS_SIMD is '%.64s', not portable or (on x86) avx2 or avx512",
              limit);
}
