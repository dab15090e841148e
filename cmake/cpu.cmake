# The CPU's inner loops, compiled once for each instruction set.
file(GLOB simd_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cpu/simd/*.c)

function(add_instruction_set name)
  add_library(simd_${name} OBJECT ${simd_sources})
  target_include_directories(simd_${name} PRIVATE include src)
  target_link_libraries(simd_${name} PRIVATE sleef warnings)
  # Without errno and traps to preserve, square roots and conditions become vectors.
  target_compile_options(simd_${name} PRIVATE -fno-math-errno -fno-trapping-math ${ARGN})
  if(WGOPS_SANITIZE OR WGOPS_FUZZ)
    target_compile_options(simd_${name} PRIVATE -O1 -g1)  # Or they take longer than all the rest.
  endif()
  target_sources(wgops_objects INTERFACE $<TARGET_OBJECTS:simd_${name}>)
endfunction()

add_instruction_set(portable)
# The sets are slow to compile under the sanitizers, and one is enough to fuzz parsers.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64" AND NOT WGOPS_FUZZ)
  set_source_files_properties(src/cpu/simd.c PROPERTIES COMPILE_DEFINITIONS WITH_AVX)
  set(avx2_options -mavx2 -mfma -mf16c)
  add_instruction_set(avx2 ${avx2_options})
  add_instruction_set(avx512 ${avx2_options} -mavx512f -mavx512bw -mavx512dq -mavx512vl
    -mprefer-vector-width=512)
endif()

# Fused loops must round as their parts would.
set_property(SOURCE src/cpu/simd/fusions.c PROPERTY COMPILE_OPTIONS -ffp-contract=off)

# A polynomial is one long chain of dependent steps, so GCC is asked to interleave several.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  set_property(SOURCE src/cpu/simd/maths.c src/cpu/simd/fusions.c APPEND PROPERTY
    COMPILE_OPTIONS -fschedule-insns -fsched-pressure)
endif()
