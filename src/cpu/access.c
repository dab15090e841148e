#include "cpu/access.h"

#include "core/numbers.h"
#include "cpu/packed.h"

// What a load gives outside its window, or for NOWHERE. Never written, so it takes no memory.
static uint64_t zeros[MAX_TILE];

// An access on one tile, in elements.
typedef struct placement {
  int64_t first, pitch, step;
} placement;

static inline placement place(const worker *worker, const element_access *access) {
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

void tile_indices(worker *worker, int step) {
  placement at = place(worker, worker->program->steps.items[step].source->access);
  target out = worker_place(worker, step, at.pitch, at.step, NULL);
  worker->program->simd->moves->count(&out, at.first, at.pitch, at.step);
}

// Where a tile is one run of memory, the next is likely to follow it. This has the loops prefetch
// the one that is `tiles_ahead` of the tile at `data`.
static inline void expect(worker *worker, const char *data, placement at, int size,
                          int tiles_ahead) {
  const tile *tile = &worker->tile;
  if (!worker->program->looks_ahead || worker->ahead.count == MAX_LOOKAHEADS) return;
  if (at.step != 1 || (tile->rows > 1 && at.pitch != tile->columns)) return;
  int64_t bytes = tile->rows * tile->columns * size;
  data += tiles_ahead * bytes;
  worker->ahead.spans[worker->ahead.count++] = (span){data, data + bytes};
}

// ---- Gathers ----------------------------------------------------------------------------------

typedef struct term {
  const view *positions;
  int64_t stride;
} term;

// A load on one tile. Positions that are the same all over it have gone into `at`.
typedef struct gather {
  placement at;
  char *memory;
  int size, packed_bits;
  term terms[MAX_TERMS];  // Those that are the same along each row come first.
  int term_count, row_term_count;
  bool by_row, by_column;
} gather;

static inline uint32_t position_at(const view *positions, int64_t row, int64_t column) {
  return *(const uint32_t *)(view_row(positions, row) + column * positions->step);
}

// Adds `count` terms at one point to `index`, or returns false for NOWHERE.
static inline bool displace(const term *terms, int count, int64_t row, int64_t column,
                            int64_t *index) {
  for (int t = 0; t < count; t++) {
    uint32_t position = position_at(terms[t].positions, row, column);
    if (position == NOWHERE) return false;
    *index += position * terms[t].stride;
  }
  return true;
}

static bool may_be_nowhere(const view *positions, const tile *tile) {
  if (positions->step && positions->step != sizeof(uint32_t)) return true;
  const int64_t columns = positions->step ? tile->columns : 1;
  uint32_t found = 0;
  for (int64_t row = 0; row < (varies_by_row(positions) ? tile->rows : 1); row++) {
    const uint32_t *next = (const uint32_t *)view_row(positions, row);
    for (int64_t column = 0; column < columns; column++) found |= next[column] == NOWHERE;
  }
  return found;
}

// Returns false if the whole tile is NOWHERE.
static bool find_terms(worker *worker, const step *load, gather *gather) {
  gather->term_count = gather->row_term_count = 0;
  gather->by_row = gather->at.pitch;
  gather->by_column = gather->at.step;
  for (int t = 0; t < load->arg_count; t++) {
    term term = {worker_evaluate(worker, load->args[t], NULL),
                 load->source->access->terms[t].stride};
    if (!term.stride && !may_be_nowhere(term.positions, &worker->tile)) continue;
    bool by_row = varies_by_row(term.positions) && worker->tile.rows > 1;
    if (!by_row && !term.positions->step) {
      if (!displace(&term, 1, 0, 0, &gather->at.first)) return false;
      continue;
    }
    gather->by_row |= by_row;
    gather->by_column |= term.positions->step != 0;
    int place = term.positions->step ? gather->term_count : gather->row_term_count++;
    if (place < gather->term_count) gather->terms[gather->term_count] = gather->terms[place];
    gather->terms[place] = term;
    gather->term_count++;
  }
  return true;
}

// Lists the addresses of `count` points that start at a row's first, and go down or across. Only
// the first `term_count` terms take part, and NOWHERE gives `nowhere`.
static void list_points(const gather *gather, int term_count, int64_t row, bool down, int64_t count,
                        const char *nowhere, const char **restrict points) {
  const placement *at = &gather->at;
  int64_t size = gather->size, spacing = (down ? at->pitch : at->step) * size;
  const char *first = gather->memory + (at->first + row * at->pitch) * size;
  for (int t = 0; t < term_count; t++) {
    const view *positions = gather->terms[t].positions;
    const char *next = view_row(positions, row);
    int64_t stride = gather->terms[t].stride * size,
            step = down ? positions->pitch : positions->step;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++, next += step) {
      uint32_t position = *(const uint32_t *)next;
      const char *start = t ? points[i] : first + i * spacing;
      points[i] =
          position == NOWHERE || (t && start == nowhere) ? nowhere : start + position * stride;
    }
  }
}

static void gather_packed(const gather *gather, const move_loops *moves, const target *out) {
  const packed_tensor tensor = {(uint8_t *)gather->memory, gather->packed_bits, moves};
  const placement *at = &gather->at;
  bool in_runs = at->step == 1 && gather->term_count == gather->row_term_count;
  if (in_runs && !gather->term_count) {
    packed_transfer(&tensor, at->first, at->pitch, out, false);
    return;
  }
  for (int64_t row = 0; row < out->rows; row++) {
    char *to = out->data + row * out->pitch;
    for (int64_t column = 0; column < out->columns; column++) {
      int64_t index = at->first + row * at->pitch + column * at->step;
      bool found = displace(gather->terms, gather->term_count, row, column, &index);
      if (found && in_runs) {
        packed_transfer(&tensor, index, 0, &(target){to, 0, 1, out->columns, 1}, false);
        break;
      }
      to[column] = (char)(found ? packed_element(&tensor, index) : 0);
    }
  }
}

// Copies elements that no view can describe.
static void gather_elements(worker *worker, const gather *gather, const target *out) {
  const move_loops *moves = worker->program->simd->moves;
  const char **points = (const char **)worker->spare_slot;
  int last = gather->term_count - 1, size = gather->size;
  if (gather->row_term_count >= last) {
    // The last term goes element by element, and the others move whole rows.
    list_points(gather, last, 0, true, out->rows, NULL, points);
    view from = {gather->memory + gather->at.first * size, gather->at.pitch * size,
                 gather->at.step * size, last ? points : NULL};
    moves->gather(out, &from, gather->terms[last].positions, gather->terms[last].stride * size);
    return;
  }
  for (int64_t row = 0; row < out->rows; row++) {
    list_points(gather, gather->term_count, row, false, out->columns, (const char *)zeros, points);
    moves->copy(&(target){out->data + row * out->pitch, size, out->columns, 1, size},
                &(view){.rows = points});
  }
}

// ---- Loads and stores -------------------------------------------------------------------------

void tile_load(worker *worker, int step, const target *home) {
  const struct step *load = &worker->program->steps.items[step];
  view *result = &worker->values[step].view;
  gather gather;
  gather.at = place(worker, load->source->access);
  gather.memory = worker->buffers[load->source->buffer].memory;
  gather.size = load->size;
  gather.packed_bits = load->packed_bits;
  const placement *at = &gather.at;
  if ((load->has_window && !tile_is_inside(worker, load->source->access)) ||
      !find_terms(worker, load, &gather)) {
    *result = (view){.data = (const char *)zeros};
  } else if (load->packed_bits) {
    target out = worker_place(worker, step, gather.by_row, gather.by_column, NULL);
    gather_packed(&gather, worker->program->simd->moves, &out);
  } else if (!gather.term_count) {
    *result = (view){gather.memory + at->first * load->size, at->pitch * load->size,
                     at->step * load->size, NULL};
    bool repeats = load->axes != (1U << worker->grid->rank) - 1;
    if (!repeats) expect(worker, result->data, *at, load->size, 1);
  } else if (at->step == 1 && gather.term_count == gather.row_term_count) {
    const char **rows = (const char **)worker_slot(worker, step);
    list_points(&gather, gather.term_count, 0, true, worker->tile.rows, (const char *)zeros, rows);
    *result = (view){.step = load->size, .rows = rows};
  } else {
    target out = worker_place(worker, step, gather.by_row, gather.by_column, home);
    gather_elements(worker, &gather, &out);
  }
}

// Stores rows whose elements are apart, each as a column.
static void scatter(worker *worker, const store *store, char *memory, placement at, int64_t rows) {
  const move_loops *moves = worker->program->simd->moves;
  const view *value = worker_rows(worker, store->value);
  int64_t columns = worker->tile.columns;
  int size = (int)ceil_div(store->bits, 8);
  int64_t width = at.pitch == 1 && !value->rows && store->bits >= 8 ? rows : 1;
  for (int64_t row = 0; row < rows; row += width) {
    int64_t first = at.first + row * at.pitch;
    char *elements = (char *)view_row(value, row);
    if (store->bits < 8) {
      packed_transfer(&(packed_tensor){(uint8_t *)memory, store->bits, moves}, first, at.step,
                      &(target){elements, 1, columns, 1, 1}, true);
    } else {
      moves->copy(&(target){memory + first * size, at.step * size, columns, width, size},
                  &(view){elements, size, value->pitch, NULL});
    }
  }
}

void tile_home(const worker *worker, const store *store, target *home) {
  placement at = place(worker, store->source->access);
  if (at.step != 1) return;
  home->data = (char *)worker->buffers[store->source->buffer].memory + at.first * home->size;
  home->pitch = at.pitch * home->size;
}

void tile_expect_store(worker *worker, const store *store) {
  placement at = place(worker, store->source->access);
  const char *memory = worker->buffers[store->source->buffer].memory;
  int size = store->bits / 8;
  if (size) expect(worker, memory + at.first * size, at, size, 0);
}

void tile_store(worker *worker, const store *store, bool streams) {
  const move_loops *moves = worker->program->simd->moves;
  placement at = place(worker, store->source->access);
  char *memory = worker->buffers[store->source->buffer].memory;
  int64_t rows = at.pitch ? worker->tile.rows : 1, columns = at.step ? worker->tile.columns : 1;
  if (columns > 1 && at.step != 1) {
    scatter(worker, store, memory, at, rows);
    return;
  }
  if (store->bits < 8) {
    worker_evaluate(worker, store->value, NULL);
    char *elements = (char *)worker_pack(worker, store->value, rows, columns)->data;
    packed_transfer(&(packed_tensor){(uint8_t *)memory, store->bits, moves}, at.first, at.pitch,
                    &(target){elements, columns, rows, columns, 1}, true);
    return;
  }
  int size = store->bits / 8;
  target home = {memory + at.first * size, at.pitch * size, rows, columns, size};
  if (streams) {
    worker->stream = &home;
    worker->streamed_step = store->value;
    const view *value = worker_evaluate(worker, store->value, NULL);
    if (worker->stream) moves->stream(&home, value);
    worker->stream = NULL;
    return;
  }
  expect(worker, home.data, at, size, 1);
  const view *value = worker_evaluate(worker, store->value, &home);
  if (value->data != home.data)
    (worker->program->spreads ? moves->repeat : moves->copy)(&home, value);
}
