#include "ir/primitive.h"

const primitive_info primitives[PRIM_COUNT] = {
#define X(NAME, name, ...) [PRIM_##NAME] = {#name, __VA_ARGS__},
    SCALAR_PRIMITIVES(X) STRUCTURAL_PRIMITIVES(X)
#undef X
};
