// An ONNX file while it is being read, and the tensors in it.
#pragma once

#include "core/arena.h"
#include "formats/mapping.h"
#include "onnx.upb.h"

typedef struct external_file {
  const char *location;
  wgops_tensor *bytes;
} external_file;

// Zero it, and set `path`.
typedef struct onnx_file {
  const char *path;
  wgops_tensor *bytes;
  upb_Arena *messages;
  arena arena;
  LIST(external_file) externals;
} onnx_file;

// Parses the whole file as one message, whose strings stay in the mapping.
wgops_status onnx_file_open(onnx_file *file, const upb_MiniTable *type, upb_Message **out_message);
// Passes `status` through, and adds the path to its message. Tensors that were read stay valid.
wgops_status onnx_file_close(onnx_file *file, wgops_status status);

// A copy that ends in a zero and lasts until the file is closed.
wgops_status onnx_string(onnx_file *file, upb_StringView view, const char **out_string);
wgops_status onnx_tensor(onnx_file *file, const onnx_Tensor *stored, wgops_tensor **out_tensor);

static inline bool view_equals(upb_StringView view, const char *string) {
  return upb_StringView_IsEqual(view, upb_StringView_FromString(string));
}

// The arguments of "%.*s" in a message.
#define VIEW_TEXT(view) (int)((view).size < 200 ? (view).size : 200), (view).size ? (view).data : ""
