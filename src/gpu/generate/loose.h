// A range of someone else's buffer is "loose" if it starts where a binding cannot, or ends within a
// vector. Kernels reach such memory word by word, through functions that keep to the range.
#pragma once

#include "gpu/generate/address.h"

// Binds `NAME_words`. For a LOAD it declares NAME(unit), for a plain STORE NAME(unit, value), and
// for an atomic one NAME(unit), which gives the index of that word.
void loose_bind(const bound_memory *memory, const char *name, shader_binding binding);
// Fills in a binding's uniforms: the range starts `skipped_bytes` into it, and has `bits`.
void loose_set_range(shader *shader, const shader_binding *binding, int64_t skipped_bytes,
                     int64_t bits);
