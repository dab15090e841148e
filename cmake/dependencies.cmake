list(APPEND CMAKE_PREFIX_PATH ${PROJECT_SOURCE_DIR}/.deps/env ${PROJECT_SOURCE_DIR}/.deps/test)

function(import_library target library header)
  find_library(${target}_LIBRARY ${library} REQUIRED)
  find_path(${target}_INCLUDE_DIR ${header} REQUIRED)
  add_library(${target} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION ${${target}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${${target}_INCLUDE_DIR})
endfunction()

import_library(wgpu wgpu_native wgpu.h)
import_library(sleef sleef sleef.h)
import_library(jansson jansson jansson.h)
find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)
