#include "cpu/access.h"

#include "core/numbers.h"

// What a load gives outside its window, or for NOWHERE. Never written, so it takes no memory.
static uint64_t zeros[MAX_TILE];

// An access on one tile, in elements.
typedef struct placement {
  int64_t first, pitch, step;
} placement;

static placement place(const worker *worker, const element_access *access) {
  const grid *grid = worker->grid;
  placement at = {.first = access->offset, .step = access->strides[grid->rank - 1]};
  if (grid->row_axis >= 0) at.pitch = access->strides[grid->row_axis];
  for (int axis = 0; axis < grid->rank; axis++) {
    at.first += worker->tile.origin[axis] * access->strides[axis];
  }
  return at;
}

bool tile_is_inside(const worker *worker, const element_access *access) {
  for (int axis = 0; axis < worker->grid->rank; axis++) {
    int64_t at = worker->tile.origin[axis];
    if (at < access->begin[axis] || at >= access->end[axis]) return false;
  }
  return true;
}

view tile_indices(worker *worker, int step) {
  placement at = place(worker, worker->program->steps.items[step].source->access);
  target out = worker_place(worker, step, at.pitch, at.step, NULL);
  int64_t *indices = (int64_t *)out.data;
  for (int64_t row = 0; row < out.rows; row++) {
    int64_t index = at.first + row * at.pitch;
    for (int64_t column = 0; column < out.columns; column++, index += at.step) *indices++ = index;
  }
  return view_of(&out, at.pitch, at.step);
}

static int64_t offset_at(const view *offsets, int64_t row, int64_t column) {
  return *(const int64_t *)(offsets->data + row * offsets->pitch + column * offsets->step);
}

// ---- Elements under a byte --------------------------------------------------------------------

typedef struct packed_tensor {
  uint8_t *bytes;
  int bits;
  const move_loops *moves;
} packed_tensor;

static uint8_t read_element(const packed_tensor *tensor, int64_t index) {
  int64_t bit = index * tensor->bits;
  return (uint8_t)(tensor->bytes[bit >> 3] >> (bit & 7) & ((1 << tensor->bits) - 1));
}

// Another thread may have the rest of the byte.
static void write_element(const packed_tensor *tensor, int64_t index, uint8_t element) {
  int64_t bit = index * tensor->bits;
  uint8_t *byte = &tensor->bytes[bit >> 3];
  __atomic_fetch_and(byte, (uint8_t) ~(((1 << tensor->bits) - 1) << (bit & 7)), __ATOMIC_RELAXED);
  __atomic_fetch_or(byte, (uint8_t)(element << (bit & 7)), __ATOMIC_RELAXED);
}

// Moves `count` adjacent elements between the tensor and a byte each.
static void transfer_run(const packed_tensor *tensor, int64_t first, uint8_t *elements,
                         int64_t count, bool writes) {
  int shift = tensor->bits == 4 ? 1 : 2;  // From elements to bytes.
  for (int64_t i = 0; i < count;) {
    int64_t index = first + i, bytes = (count - i) >> shift;
    if (bytes && index >> shift << shift == index) {
      uint8_t *whole = tensor->bytes + (index >> shift);
      writes ? tensor->moves->pack(whole, elements + i, bytes, tensor->bits)
             : tensor->moves->unpack(elements + i, whole, bytes, tensor->bits);
      i += bytes << shift;
    } else if (writes) {
      write_element(tensor, index, elements[i++]);
    } else {
      elements[i++] = read_element(tensor, index);
    }
  }
}

// `elements` has no gaps.
static void transfer_rows(const packed_tensor *tensor, placement at, const target *elements,
                          bool writes) {
  int64_t runs = at.pitch == elements->columns ? 1 : elements->rows;
  int64_t count = elements->rows / runs * elements->columns;
  for (int64_t run = 0; run < runs; run++) {
    transfer_run(tensor, at.first + run * at.pitch, (uint8_t *)elements->data + run * count, count,
                 writes);
  }
}

static void load_packed(const packed_tensor *tensor, placement at, const view *offsets,
                        const target *out) {
  bool in_runs = at.step == 1 && !offsets->step;
  if (in_runs && !offsets->pitch) {
    at.first += offset_at(offsets, 0, 0);
    transfer_rows(tensor, at, out, false);
    return;
  }
  for (int64_t row = 0; row < out->rows; row++, at.first += at.pitch) {
    uint8_t *elements = (uint8_t *)out->data + row * out->pitch;
    if (in_runs && offset_at(offsets, row, 0) != NO_OFFSET) {
      transfer_run(tensor, at.first + offset_at(offsets, row, 0), elements, out->columns, false);
      continue;
    }
    for (int64_t column = 0; column < out->columns; column++) {
      int64_t offset = offset_at(offsets, row, column);
      elements[column] =
          offset == NO_OFFSET ? 0 : read_element(tensor, at.first + column * at.step + offset);
    }
  }
}

// ---- Loads and stores -------------------------------------------------------------------------

static view list_rows(worker *worker, int step, view from, view offsets) {
  const char **rows = (const char **)worker_slot(worker, step);
  for (int64_t row = 0, count = worker->tile.rows; row < count; row++) {
    int64_t offset = offset_at(&offsets, row, 0);
    rows[row] = offset == NO_OFFSET ? (const char *)zeros : from.data + row * from.pitch + offset;
  }
  return (view){.step = from.step, .rows = rows};
}

view tile_load(worker *worker, int step, const target *home) {
  const struct step *load = &worker->program->steps.items[step];
  const view nothing = {.data = (const char *)zeros};
  if (!tile_is_inside(worker, load->source->access)) return nothing;
  const view *offsets = load->arg_count ? worker_evaluate(worker, load->args[0], NULL) : &nothing;
  bool one_offset = !offsets->pitch && !offsets->step;
  if (one_offset && offset_at(offsets, 0, 0) == NO_OFFSET) return nothing;

  placement at = place(worker, load->source->access);
  char *memory = worker->buffers[load->source->buffer].memory;
  bool by_row = at.pitch || offsets->pitch, by_column = at.step || offsets->step;
  const move_loops *moves = worker->program->simd->moves;
  if (load->packed_bits) {
    target out = worker_place(worker, step, by_row, by_column, NULL);
    load_packed(&(packed_tensor){(uint8_t *)memory, load->packed_bits, moves}, at, offsets, &out);
    return view_of(&out, by_row, by_column);
  }
  view from = {memory + at.first * load->size, at.pitch * load->size, at.step * load->size, NULL};
  if (one_offset) {
    from.data += offset_at(offsets, 0, 0);
    return from;
  }
  if (at.step == 1 && !offsets->step) return list_rows(worker, step, from, *offsets);
  target out = worker_place(worker, step, by_row, by_column, home);
  moves->gather(&out, &from, offsets);
  return view_of(&out, by_row, by_column);
}

void tile_store(worker *worker, const store *store, bool streams) {
  const tile *tile = &worker->tile;
  const move_loops *moves = worker->program->simd->moves;
  placement at = place(worker, store->source->access);
  char *memory = worker->buffers[store->source->buffer].memory;
  if (store->bits < 8) {
    worker_evaluate(worker, store->value, NULL);
    target elements = *worker_pack(worker, store->value, tile->rows, tile->columns);
    elements.rows = tile->rows;
    transfer_rows(&(packed_tensor){(uint8_t *)memory, store->bits, moves}, at, &elements, true);
    return;
  }
  int size = store->bits / 8;
  target home = {memory + at.first * size, at.pitch * size, tile->rows, tile->columns, size};
  const view *value = worker_evaluate(worker, store->value, streams ? NULL : &home);
  if (value->data != home.data) (streams ? moves->stream : moves->copy)(&home, value);
}
