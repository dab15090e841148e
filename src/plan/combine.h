// Giving a draft the reduced axes that a REDUCE, SCAN or DOT runs along.
#pragma once

#include "plan/draft.h"

// Makes the draft one of the slot's family, and gives the accesses to the slot's arguments. Returns
// false, with at most some axes split, if the slot does not fit into this draft.
bool combine_in_draft(slot *slot, element_access out_accesses[2]);
