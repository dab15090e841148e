// The public headers work from C++, against the shared library.
#include <array>
#include <cstdio>

#include "wgops_lab.h"

int main() {
  constexpr wgops_shape shape = WGOPS_SHAPE(2, 3);
  const std::array<float, 6> written = {1, 2, 3, 4, 5, 6};
  std::array<float, 6> read = {};
  wgops_tensor *tensor = nullptr;
  wgops_status status = wgops_tensor_create(nullptr, WGOPS_F32, shape, written.data(), &tensor);
  if (status == WGOPS_OK) status = wgops_tensor_read(tensor, read.data(), sizeof read);
  wgops_tensor_release(tensor);
  if (status != WGOPS_OK) std::puts(wgops_last_error());
  return read == written ? 0 : 1;
}
