# Finds the libraries in the ordinary way. If one is missing, environment.yml is installed first.
include(${CMAKE_CURRENT_LIST_DIR}/environment.cmake)

set(WGOPS_PREFIX ${PROJECT_SOURCE_DIR}/.deps/env CACHE PATH "Where missing libraries are installed")
list(APPEND CMAKE_PREFIX_PATH ${WGOPS_PREFIX})

function(import_library target library header)
  find_library(${target}_LIBRARY ${library})
  find_path(${target}_INCLUDE_DIR ${header})
  if(NOT ${target}_LIBRARY OR NOT ${target}_INCLUDE_DIR)
    install_environment(${PROJECT_SOURCE_DIR}/environment.yml ${WGOPS_PREFIX})
    find_library(${target}_LIBRARY ${library} REQUIRED)
    find_path(${target}_INCLUDE_DIR ${header} REQUIRED)
  endif()
  if(${target}_LIBRARY MATCHES "\\${CMAKE_STATIC_LIBRARY_SUFFIX}$")
    add_library(${target} STATIC IMPORTED GLOBAL)
  else()
    add_library(${target} SHARED IMPORTED GLOBAL)
  endif()
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION ${${target}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${${target}_INCLUDE_DIR})
endfunction()

import_library(wgpu wgpu_native wgpu.h)
# It has no soname, so linking it by path would record that path.
set_target_properties(wgpu PROPERTIES IMPORTED_NO_SONAME ON)
import_library(sleef sleef sleef.h)
import_library(jansson jansson jansson.h)
import_library(upb upb upb/mem/arena.h)
import_library(utf8_range utf8_range utf8_range.h)

# The environment's libgomp hides the compiler's at run time, so it is also the one to link.
find_library(OpenMP_gomp_LIBRARY gomp PATHS ${WGOPS_PREFIX}/lib NO_DEFAULT_PATH)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
