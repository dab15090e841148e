// NumPy's .npy files: a magic string, a Python dict that describes the array, and its elements.
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/numbers.h"
#include "core/shape.h"
#include "core/tensor.h"
#include "core/text.h"

#define MAGIC "\x93NUMPY"
enum { MAGIC_BYTES = 6, MAX_HEADER_BYTES = 4096, HEADER_ALIGNMENT = 64 };

static const char codes[WGOPS_DTYPE_END][3] = {
    [WGOPS_BOOL] = "b1", [WGOPS_U8] = "u1",  [WGOPS_U16] = "u2", [WGOPS_U32] = "u4",
    [WGOPS_U64] = "u8",  [WGOPS_I8] = "i1",  [WGOPS_I16] = "i2", [WGOPS_I32] = "i4",
    [WGOPS_I64] = "i8",  [WGOPS_F16] = "f2", [WGOPS_F32] = "f4", [WGOPS_F64] = "f8",
};

typedef struct header {
  wgops_dtype dtype;
  wgops_shape shape;
  bool big_endian, fortran_order;
} header;

static wgops_status damaged(void) { return fail(WGOPS_INVALID, "its .npy header is damaged"); }

static wgops_status read_bytes(FILE *file, void *out_data, size_t bytes) {
  if (!bytes || fread(out_data, 1, bytes, file) == bytes) return WGOPS_OK;
  if (ferror(file)) return fail(WGOPS_IO_FAILED, "%s", strerror(errno));
  return fail(WGOPS_INVALID, "it is cut short");
}

// The text after `'key':`, or "".
static const char *value_of(const char *dict, const char *key) {
  const char *at = strstr(dict, key);
  if (!at) return "";
  at += strlen(key) + 1;
  return at[-1] ? at + strspn(at, ": ") : "";
}

static wgops_status parse_descr(const char *at, header *header) {
  if (*at == '[') return fail(WGOPS_UNSUPPORTED, "structured arrays are not supported");
  char descr[16];
  if (sscanf(at, "%*1['\"]%15[^'\"]", descr) != 1) return damaged();
  header->big_endian = descr[0] == '>';
  const char *code = descr + strspn(descr, "<>|=");
  for (header->dtype = 0; header->dtype < WGOPS_DTYPE_END; header->dtype++) {
    if (*code && strcmp(code, codes[header->dtype]) == 0) return WGOPS_OK;
  }
  const char *kind = *code == 'c' ? "complex" : *code == 'U' || *code == 'S' ? "string" : "such";
  return fail(WGOPS_UNSUPPORTED, "its dtype is '%s', and %s tensors are not supported", descr,
              kind);
}

static wgops_status parse_shape(const char *at, wgops_shape *shape) {
  if (*at++ != '(') return damaged();
  for (at += strspn(at, " "); isdigit((uint8_t)*at);) {
    char *end = NULL;
    shape_append(shape, strtoll(at, &end, 10));
    at = end + strspn(end, "L, ");
  }
  return *at == ')' ? shape_validate(shape) : damaged();
}

static wgops_status read_header(FILE *file, header *header) {
  uint8_t start[MAGIC_BYTES + 2] = {0};
  if (read_bytes(file, start, sizeof start) == WGOPS_IO_FAILED) return WGOPS_IO_FAILED;
  if (memcmp(start, "PK", 2) == 0) {
    return fail(WGOPS_INVALID, "it is a zip archive such as .npz; save the array with numpy.save");
  }
  if (memcmp(start, MAGIC, MAGIC_BYTES) != 0) return fail(WGOPS_INVALID, "it is not a .npy file");
  int version = start[MAGIC_BYTES];
  if (version < 1 || version > 3) return fail(WGOPS_UNSUPPORTED, "unknown version %d", version);
  uint32_t length = 0;
  TRY(read_bytes(file, &length, version == 1 ? 2 : 4));
  if (length > MAX_HEADER_BYTES) {
    return fail(WGOPS_UNSUPPORTED, "its header is past the limit of %d bytes", MAX_HEADER_BYTES);
  }
  char dict[MAX_HEADER_BYTES + 1] = {0};
  TRY(read_bytes(file, dict, length));
  TRY(parse_descr(value_of(dict, "descr"), header));
  const char *order = value_of(dict, "fortran_order");
  header->fortran_order = strncmp(order, "True", 4) == 0;
  if (!header->fortran_order && strncmp(order, "False", 5) != 0) return damaged();
  return parse_shape(value_of(dict, "shape"), &header->shape);
}

// Comes before the allocation, which a damaged header could make huge.
static wgops_status check_size(FILE *file, const header *header) {
  struct stat info;
  if (fstat(fileno(file), &info) != 0 || !S_ISREG(info.st_mode)) return WGOPS_OK;
  int64_t needed = dtype_bytes(header->dtype, shape_count(&header->shape));
  int64_t held = info.st_size - ftello(file);
  if (held >= needed) return WGOPS_OK;
  return fail(WGOPS_INVALID, "it is cut short: shape %s takes %" PRId64 " bytes, not %" PRId64,
              wgops_shape_format(&header->shape).text, needed, held);
}

// Makes the elements little-endian, and bools 0 or 1.
static void normalise(wgops_tensor *tensor, bool big_endian) {
  int bits = wgops_dtype_bits(tensor->dtype);
  if (!big_endian && tensor->dtype != WGOPS_BOOL) return;
  void *data = tensor->buffer.memory;
  for (int64_t i = 0; i < tensor->count; i++) {
    uint64_t stored = wgops_element_load(tensor->dtype, data, i);
    uint64_t value =
        tensor->dtype == WGOPS_BOOL ? stored != 0 : __builtin_bswap64(stored) >> (64 - bits);
    wgops_element_store(tensor->dtype, data, i, value);
  }
}

// Copies elements that have their first axis fastest, halving the box until it suits any cache.
static void copy_transposed(const uint8_t *from, uint8_t *to, const wgops_tensor *whole,
                            wgops_shape box) {
  int64_t size = dtype_bytes(whole->dtype, 1);
  int longest = 0;
  for (int axis = 1; axis < box.rank; axis++) {
    if (box.dims[axis] > box.dims[longest]) longest = axis;
  }
  int64_t length = box.dims[longest];
  int64_t from_step = size * shape_product(&whole->shape, 0, longest);
  int64_t to_step = size * shape_product(&whole->shape, longest + 1, box.rank);
  if (length == shape_count(&box)) {
    for (int64_t i = 0; i < length; i++) {
      memcpy(to + i * to_step, from + i * from_step, (size_t)size);
    }
    return;
  }
  int64_t part = length > 32 ? ceil_div(length, 2) : 1;
  for (int64_t first = 0; first < length; first += part) {
    box.dims[longest] = min64(part, length - first);
    copy_transposed(from + first * from_step, to + first * to_step, whole, box);
  }
}

// On failure too, `out_tensor` may hold a tensor.
static wgops_status read_tensor(FILE *file, wgops_tensor **out_tensor) {
  header header = {0};
  TRY(read_header(file, &header));
  TRY(check_size(file, &header));
  TRY(wgops_tensor_create(NULL, header.dtype, header.shape, NULL, out_tensor));
  wgops_tensor *stored = *out_tensor;
  TRY(read_bytes(file, stored->buffer.memory, wgops_tensor_bytes(stored)));
  normalise(stored, header.big_endian);
  if (!header.fortran_order || header.shape.rank < 2 || !stored->count) return WGOPS_OK;
  wgops_status status = wgops_tensor_create(NULL, header.dtype, header.shape, NULL, out_tensor);
  if (status == WGOPS_OK) {
    copy_transposed(stored->buffer.memory, (*out_tensor)->buffer.memory, stored, header.shape);
  }
  wgops_tensor_release(stored);
  return status;
}

wgops_status wgops_npy_load(const char *path, wgops_tensor **out_tensor) {
  REQUIRE(path);
  REQUIRE(out_tensor);
  FILE *file = fopen(path, "rbe");
  wgops_tensor *tensor = NULL;
  wgops_status status =
      file ? read_tensor(file, &tensor) : fail(WGOPS_IO_FAILED, "%s", strerror(errno));
  if (file) fclose(file);
  return wgops_blame(tensor_deliver(status, tensor, out_tensor), "cannot read %s", path);
}

static wgops_status write_tensor(FILE *file, const void *context) {
  const wgops_tensor *tensor = context;
  text dict = {0};
  text_add(&dict, "{'descr': '<%s', 'fortran_order': False, 'shape': (", codes[tensor->dtype]);
  for (int axis = 0; axis < tensor->shape.rank; axis++) {
    text_add(&dict, "%" PRId64 ", ", tensor->shape.dims[axis]);
  }
  text_add(&dict, ")}");
  enum { START_BYTES = MAGIC_BYTES + 4 };
  int length =
      (int)round_up(START_BYTES + (int64_t)dict.length + 1, HEADER_ALIGNMENT) - START_BYTES;
  fprintf(file, MAGIC "%c%c%c%c%-*s\n", 1, 0, length % 256, length / 256, length - 1,
          text_string(&dict));
  wgops_status status = text_status(&dict);
  text_free(&dict);
  TRY(status);
  return tensor_append_to(file, tensor);
}

wgops_status wgops_npy_save(const char *path, const wgops_tensor *tensor) {
  REQUIRE(path);
  REQUIRE(tensor);
  if (!*codes[tensor->dtype]) {
    return fail(WGOPS_UNSUPPORTED, "cannot write %s: a .npy file cannot hold %s", path,
                wgops_dtype_name(tensor->dtype));
  }
  return wgops_file_replace(path, write_tensor, tensor);
}
