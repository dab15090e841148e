# Every test build compiles the targets, so that they keep up with the code and are linted.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(fuzz_targets OBJECT ${sources})
target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR}/cli)
target_link_libraries(fuzz_targets PUBLIC wgops_objects warnings)
if(NOT WGOPS_FUZZ)
  return()
endif()

list(FILTER command_sources EXCLUDE REGEX /main.c$)
add_executable(fuzz ${command_sources})
target_link_libraries(fuzz PRIVATE fuzz_targets wgops_objects)
target_compile_options(fuzz PRIVATE -fsanitize=fuzzer)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer LINKER:--wrap=posix_memalign)
target_compile_options(wgops_objects PRIVATE -fsanitize=fuzzer-no-link)
target_compile_options(simd_portable PRIVATE -fno-sanitize=undefined)  # It is slow to compile.
