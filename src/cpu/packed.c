#include "cpu/packed.h"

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
      elements[i++] = packed_element(tensor, index);
    }
  }
}

void packed_transfer(const packed_tensor *tensor, int64_t first, int64_t pitch,
                     const target *elements, bool writes) {
  int64_t runs = pitch == elements->columns ? 1 : elements->rows;
  int64_t count = elements->rows / runs * elements->columns;
  for (int64_t run = 0; run < runs; run++) {
    transfer_run(tensor, first + run * pitch, (uint8_t *)elements->data + run * count, count,
                 writes);
  }
}
