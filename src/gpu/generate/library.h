// The files of wgsl/, embedded at build time, as one library of declarations. Their top-level
// names must be unique, and their comments of the `//` kind.
#pragma once

#include "core/text.h"

// Appends the declarations that `shader` uses, directly or not, and only those, since compile time
// grows with the text. A name that `shader` declares itself is not taken from the library.
wgops_status wgsl_link(text *shader);
