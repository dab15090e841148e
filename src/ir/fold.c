// Evaluating expressions on the host while they are being built.
#include <inttypes.h>

#include "core/numbers.h"
#include "core/tensor.h"
#include "ir/builder.h"

// The most elements in any step on the way to a value that is read.
enum { MAX_EVALUATED = 1 << 20 };

static void *allocate_elements(builder *b, const expr *x) {
  return builder_alloc(b, round_up(dtype_bytes(x->op.dtype, x->count), BUFFER_PADDING));
}

static bool is_within(builder *b, const expr *x, int limit) {
  if (x->count > limit) {
    builder_fail(b, WGOPS_UNSUPPORTED,
                 "a value that must be known on the host depends on a tensor of %" PRId64
                 " elements, past the limit of %d",
                 x->count, limit);
  }
  return b->status == WGOPS_OK;
}

static const void *read_tensor(builder *b, const expr *load, const wgops_tensor *tensor) {
  void *data = is_within(b, load, MAX_READ) ? allocate_elements(b, load) : NULL;
  if (data) builder_keep(b, wgops_tensor_read(tensor, data, wgops_tensor_bytes(tensor)));
  return b->status == WGOPS_OK ? data : NULL;
}

static const void *read_load(builder *b, const expr *load) {
  if (load->input < 0) return load->data ? load->data : read_tensor(b, load, load->tensor);
  const void **read = &b->graph->read_inputs[load->input];
  if (!b->inputs && is_within(b, load, MAX_READ)) {
    b->needs_inputs = true;
    builder_fail(b, WGOPS_INVALID, "an input's elements are needed");
  }
  if (!*read && b->inputs) *read = read_tensor(b, load, b->inputs[load->input]);
  return *read;
}

static expr *first_uncopied_arg(const expr *x) {
  for (int i = 0; i < MAX_ARGS && x->args[i]; i++) {
    if (!x->args[i]->copy) return x->args[i];
  }
  return NULL;
}

static wgops_status copy_into(builder *b, expr *x, expr_graph *part) {
  if (!is_within(b, x, MAX_EVALUATED)) return b->status;
  expr *copy = arena_copy(&part->arena, x, sizeof *x);
  if (!copy) return WGOPS_OUT_OF_MEMORY;
  for (int i = 0; i < MAX_ARGS && x->args[i]; i++) copy->args[i] = x->args[i]->copy;
  if (x->op.prim == PRIM_LOAD) copy->data = read_load(b, x);
  copy->id = part->exprs.count;
  x->copy = copy;
  TRY(b->status);
  return LIST_PUSH(&part->arena, &part->exprs, copy);
}

// Copies just what `root` needs, so that evaluating it costs no more in a larger graph.
static wgops_status isolate(builder *b, expr *root, expr_graph *out_part) {
  LIST(expr *) pending = {0}, copied = {0};
  TRY(LIST_PUSH(&out_part->arena, &pending, root));
  while (pending.count) {
    expr *x = pending.items[pending.count - 1];
    expr *arg = first_uncopied_arg(x);
    if (arg) {
      TRY(LIST_PUSH(&out_part->arena, &pending, arg));
      continue;
    }
    pending.count--;
    TRY(copy_into(b, x, out_part));
    TRY(LIST_PUSH(&out_part->arena, &copied, x));
  }
  for (int i = 0; i < copied.count; i++) copied.items[i]->copy = NULL;
  out_part->outputs = &out_part->exprs.items[out_part->exprs.count - 1];
  out_part->output_count = 1;
  return WGOPS_OK;
}

static void replace_with_data(expr *x, const void *data) {
  x->args[0] = x->args[1] = x->args[2] = NULL;
  x->tensor = NULL;
  x->data = x->count == 1 ? NULL : data;
  x->op = (operation){.prim = x->data ? PRIM_LOAD : PRIM_CONSTANT, .dtype = x->op.dtype};
  if (!x->data) x->op.immediate = wgops_element_load(x->op.dtype, data, 0);
}

static wgops_status evaluate_in_place(builder *b, expr *x) {
  void *data = allocate_elements(b, x);
  if (!data) return b->status;
  expr_graph part = {0};
  wgops_status status = isolate(b, x, &part);
  if (status == WGOPS_OK) status = b->evaluate(&part, data);
  arena_free(&part.arena);
  if (status == WGOPS_OK) replace_with_data(x, data);
  return status;
}

// The POSITION that `x` is, or is a view of; else NULL.
static const expr *position_in(const expr *x) {
  if (x->op.prim == PRIM_VIEW) x = x->args[0];
  return x->op.prim == PRIM_POSITION ? x : NULL;
}

static bool is_known(const expr *x) {
  if (position_in(x)) x = position_in(x)->args[0];
  return x->count <= MAX_FOLDED && (x->op.prim == PRIM_CONSTANT || (x->data && x->input < 0));
}

expr *expr_fold(builder *b, expr *x) {
  if (x->count == 1 && x->op.prim == PRIM_LOAD && is_known(x)) replace_with_data(x, x->data);
  bool is_leaf = x->op.prim == PRIM_CONSTANT || x->op.prim == PRIM_LOAD;
  // A gather needs its POSITION as such, so the two fold together.
  if (is_leaf || x->count > MAX_FOLDED || position_in(x)) return x;
  for (int i = 0; i < MAX_ARGS && x->args[i]; i++) {
    if (!is_known(x->args[i])) return x;
  }
  // A bad value is left for the kernel to report, as it would be in a larger tensor.
  wgops_status status = evaluate_in_place(b, x);
  return status == WGOPS_OK || status == WGOPS_BAD_VALUE ? x : builder_keep(b, status);
}

const void *expr_read(builder *b, expr *x) {
  if (!is_within(b, x, MAX_READ)) return NULL;
  if (x->op.prim != PRIM_CONSTANT && x->op.prim != PRIM_LOAD) {
    builder_keep(b, evaluate_in_place(b, x));
  }
  if (x->op.prim == PRIM_LOAD) return read_load(b, x);
  void *data = allocate_elements(b, x);
  for (int64_t i = 0; data && i < x->count; i++) {
    wgops_element_store(x->op.dtype, data, i, x->op.immediate);
  }
  return data;
}
