// The files of wgsl/, embedded at build time, as one library of declarations. Their top-level
// names must be unique, and their comments of the `//` kind.
#pragma once

#include "gpu/primitives.h"

// Appends the declarations that `shader` uses, directly or not, and only those, since compile time
// grows with the text. A name that `shader` declares itself is not taken from the library. The
// habits become the constants FUSES_FMA, ROUNDS_HALVES and EXP2_KEEPS_NAN.
wgops_status wgsl_link(text *shader, wgsl_habits habits);
