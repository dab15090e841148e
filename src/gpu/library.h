// The files of wgsl/, embedded at build time, as one library of declarations. Their top-level
// names must be unique, and their comments of the `//` kind.
#pragma once

#include "gpu/primitives.h"

// Appends the declarations that `shader` uses, directly or not, and only those, since compile time
// grows with the text. A name that `shader` declares itself is not taken from the library. The
// habits become the constants FUSES_FMA and ROUNDS_HALVES.
wgops_status wgsl_link(text *shader, wgsl_habits habits);

// A whole shader with entry point `main`. Run as one workgroup, it writes what it finds to an
// array<u32> at binding 0.
enum { WGSL_PROBE_WORDS = 16 };
wgops_status wgsl_probe_shader(text *out_shader);
wgsl_habits wgsl_probe_habits(const uint32_t words[WGSL_PROBE_WORDS]);
