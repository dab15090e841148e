// Cuts the program into phases. Values pass from one to the next in private arrays with an entry
// for each slot, which compilers keep in registers because every index is a constant.
#include "gpu/generate/rows.h"

enum { MOST_INPUTS = MAX_ARGS + MAX_TERMS, FEW_SLOTS = 4 };

typedef struct phase {
  row_walk *walk;
  const kernel *kernel;
  bool members[MAX_INSTRUCTIONS];
  int collected;  // The REDUCE or SCAN whose share the phase returns, or -1.
  bool is_per_row;
} phase;

static phase phase_begin(row_walk *walk, int collected, bool is_per_row) {
  return (phase){walk, walk->kernel, .collected = collected, .is_per_row = is_per_row};
}

static bool varies_along_row(const kernel *kernel, int index) {
  return kernel->instructions[index].axes & kernel_axes(kernel, AXIS_REDUCED);
}

// A REDUCE has none, as its argument has been collected by the time that it is a member.
static int list_inputs(const instruction *instruction, int out_inputs[MOST_INPUTS]) {
  int count = 0;
  if (instruction->op.prim == PRIM_REDUCE) return 0;
  for (int arg = 0; arg < primitives[instruction->op.prim].arg_count; arg++) {
    out_inputs[count++] = instruction->args[arg];
  }
  for (int t = 0; instruction->access && t < instruction->access->term_count; t++) {
    out_inputs[count++] = instruction->access->terms[t].position;
  }
  return count;
}

static bool uses(const instruction *user, int index) {
  int inputs[MOST_INPUTS];
  for (int i = list_inputs(user, inputs); i--;) {
    if (inputs[i] == index) return true;
  }
  return false;
}

static bool is_used(const phase *phase, int index, bool by_members) {
  for (int user = index + 1; user < phase->kernel->count; user++) {
    const instruction *instruction = &phase->kernel->instructions[user];
    bool collects = is_combining(instruction->op.prim) && instruction->args[0] == index;
    if (collects && (!by_members || user == phase->collected)) return true;
    if (phase->members[user] == by_members && uses(instruction, index)) return true;
  }
  return false;
}

static void add_missing_inputs(phase *phase) {
  for (int i = phase->kernel->count; i--;) {
    phase->members[i] |= !phase->walk->done[i] && is_used(phase, i, true);
  }
}

static int part_count(const row_walk *walk, int index) {
  if (walk->packet.forms[index] == PACKED) return packet_words(&walk->packet, index);
  return walk->packet.forms[index] == PER_LANE ? walk->packet.lanes : 1;
}

static code held_part(const row_walk *walk, int index, int part) {
  return code_of("held%d_%d%s", index, part, varies_along_row(walk->kernel, index) ? "[slot]" : "");
}

static void hold(row_walk *walk, int index) {
  shader *shader = walk->shader;
  int bits = value_bits(walk->kernel, index);
  code type = code_of(varies_along_row(walk->kernel, index) ? "array<%s, SLOTS>" : "%s",
                      wgsl_words(walk->packet.forms[index] == PACKED ? 32 : bits));
  for (int part = 0; part < part_count(walk, index); part++) {
    EMIT(shader, "  %s = v%d_%d;\n", held_part(walk, index, part).text, index, part);
    if (walk->has_registers[index]) continue;
    text_add(&shader->declarations, "var<private> held%d_%d: %s;\n", index, part, type.text);
  }
  walk->has_registers[index] = true;
}

static void emit_member(const phase *phase, int index) {
  row_walk *walk = phase->walk;
  const instruction *instruction = &phase->kernel->instructions[index];
  if (instruction->op.prim == PRIM_STORE) {
    packet_store_strided(&walk->packet, index,
                         phase->is_per_row ? "live & (own_turn == 0u)" : "live & spot.in_row");
  } else if (is_combining(instruction->op.prim)) {
    walk->emit_result(walk, index);
  } else {
    packet_compute(&walk->packet, index);
  }
  if (is_used(phase, index, false)) hold(walk, index);
  walk->done[index] = true;
}

static void phase_end(const phase *phase) {
  row_walk *walk = phase->walk;
  shader *shader = walk->shader;
  bool collects = phase->collected >= 0;
  bool has_work = collects;
  for (int i = 0; i < phase->kernel->count; i++) has_work |= phase->members[i];
  if (!has_work) return;

  code name = walk_open_function(walk, collects);
  for (int i = 0; i < phase->kernel->count; i++) {
    if (phase->members[i]) {
      emit_member(phase, i);
    } else if (is_used(phase, i, true)) {
      for (int part = 0; part < part_count(walk, i); part++) {
        EMIT(shader, "  let v%d_%d = %s;\n", i, part, held_part(walk, i, part).text);
      }
    }
  }
  if (collects) {
    int shares = total_shares(walk, phase->collected);
    code total = total_of(&shader->source, phase->collected, "share", shares);
    EMIT(shader, "  return select(IDENTITY_%d, %s, spot.in_row);\n", phase->collected, total.text);
  }
  EMIT(shader, "}\n\n");
  for (int slot = 0; slot < (phase->is_per_row ? 1 : walk->slots); slot++) {
    ADD_TO_BODY(walk, "  %s%s(%s, %du);\n",
                collects ? code_of("let part%d_%d = ", phase->collected, slot).text : "", name.text,
                walk->laps > 1 && !phase->is_per_row ? "lap" : "0u", slot);
  }
}

void phase_of_rows(row_walk *walk, int last_reduced) {
  phase phase = phase_begin(walk, -1, true);
  for (int i = 0; i < phase.kernel->count; i++) {
    const instruction *instruction = &phase.kernel->instructions[i];
    bool is_ready = !walk->done[i] && !varies_along_row(phase.kernel, i) &&
                    instruction->op.prim != PRIM_STORE &&
                    (instruction->op.prim != PRIM_REDUCE || i <= last_reduced);
    int inputs[MOST_INPUTS];
    for (int input = list_inputs(instruction, inputs); input--;) {
      is_ready &= walk->done[inputs[input]] || phase.members[inputs[input]];
    }
    phase.members[i] = is_ready;
  }
  phase_end(&phase);
}

void phase_of_argument(row_walk *walk, int index) {
  phase phase = phase_begin(walk, index, false);
  // With registers to spare, later phases need not each wait for a trip to memory.
  bool loads_early = walk->laps == 1 && walk->slots <= FEW_SLOTS;
  for (int i = 0; loads_early && i < phase.kernel->count; i++) {
    const instruction *load = &phase.kernel->instructions[i];
    phase.members[i] = load->op.prim == PRIM_LOAD && !load->access->term_count && !walk->done[i];
  }
  add_missing_inputs(&phase);
  phase_end(&phase);
}

static bool is_store_of_kind(const kernel *kernel, int index, bool per_row) {
  return is_store(kernel, index) && varies_along_row(kernel, index) != per_row;
}

bool has_point_stores(const kernel *kernel) {
  for (int i = 0; i < kernel->count; i++) {
    if (is_store_of_kind(kernel, i, false)) return true;
  }
  return false;
}

// Every slot is computed before any is stored, which keeps their loads in flight at once.
static void emit_stores(row_walk *walk, bool per_row) {
  phase stores = phase_begin(walk, -1, per_row);
  for (int i = 0; i < stores.kernel->count; i++)
    stores.members[i] = is_store_of_kind(stores.kernel, i, per_row);
  phase values = stores;
  add_missing_inputs(&values);
  for (int i = 0; i < stores.kernel->count; i++) values.members[i] &= !stores.members[i];
  phase_end(&values);
  phase_end(&stores);
}

void phase_of_point_stores(row_walk *walk) { emit_stores(walk, false); }
void phase_of_row_stores(row_walk *walk) { emit_stores(walk, true); }

void phase_forget_points(row_walk *walk) {
  const kernel *kernel = walk->kernel;
  for (int i = 0; i < kernel->count; i++) walk->done[i] &= !varies_along_row(kernel, i);
}
