cmake_minimum_required(VERSION 3.21)
project(wgops VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "ONNX operators on any GPU through WebGPU, and on the CPU")

option(WGOPS_TESTS "Build the tests and examples" OFF)
option(WGOPS_WERROR "Make warnings in the source errors" OFF)
option(WGOPS_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(WGOPS_FUZZ "Build the fuzzer, with the sanitizers; needs Clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)

include(cmake/dependencies.cmake)

if(WGOPS_SANITIZE OR WGOPS_FUZZ)
  add_compile_options(-g -fsanitize=address,undefined -fno-sanitize-recover=all)
  # ASan calls dlopen() itself, so only a process-wide search path finds the Vulkan loader.
  add_link_options(-fsanitize=address,undefined $<$<PLATFORM_ID:Linux>:LINKER:--disable-new-dtags>)
endif()
include(cmake/embed.cmake)
include(cmake/protobuf.cmake)

add_library(warnings INTERFACE)
target_compile_options(warnings INTERFACE
  -Wall -Wextra -Wconversion -Wformat=2 -Wvla -Wstrict-prototypes -Wmissing-prototypes
  $<$<C_COMPILER_ID:GNU>:-Wshadow=local> $<$<BOOL:${WGOPS_WERROR}>:-Werror>)

# The tests link these objects directly, to reach what the shared library hides.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX /src/cpu/simd/)
add_library(wgops_objects OBJECT ${library_sources})
embed_text(wgops_objects wgsl_library_source src/gpu/wgsl/*.wgsl)
embed_text(wgops_objects javascript_source src/export/wgops.js)
generate_upb(wgops_objects src/formats/onnx.proto)
include(cmake/cpu.cmake)
target_include_directories(wgops_objects PUBLIC include src)
target_compile_definitions(wgops_objects PRIVATE WGOPS_VERSION="${PROJECT_VERSION}")
target_link_libraries(wgops_objects
  PUBLIC wgpu sleef jansson OpenMP::OpenMP_C Threads::Threads m
  PRIVATE warnings)

add_library(wgops SHARED)
target_include_directories(wgops PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(wgops PRIVATE wgops_objects)
target_link_options(wgops PRIVATE
  $<$<PLATFORM_ID:Linux>:LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map>)
# Before 1.0, each minor release may change the ABI.
set_target_properties(wgops PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(wgops_command ${command_sources})
set_target_properties(wgops_command PROPERTIES OUTPUT_NAME wgops)
target_include_directories(wgops_command PRIVATE cli)
target_compile_options(wgops_command PRIVATE -ffp-contract=off)  # The same inputs everywhere.
target_link_libraries(wgops_command PRIVATE wgops jansson OpenMP::OpenMP_C m warnings)

include(cmake/install.cmake)

if(WGOPS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(WGOPS_TESTS OR WGOPS_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

if(SKBUILD OR WGOPS_TESTS)
  add_subdirectory(python)
endif()
