# The Python package, laid out in the build folder so that PYTHONPATH=build/python finds it.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_path(dlpack_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
set(package ${CMAKE_CURRENT_BINARY_DIR}/wgops)

# With the stable ABI, one build serves every Python from 3.11 on.
file(GLOB sources CONFIGURE_DEPENDS src/*.c)
Python_add_library(python_core MODULE ${sources})
set_target_properties(python_core PROPERTIES
  OUTPUT_NAME _core.abi3 LIBRARY_OUTPUT_DIRECTORY ${package})
target_compile_definitions(python_core PRIVATE Py_LIMITED_API=0x030b0000 PY_SSIZE_T_CLEAN)
target_include_directories(python_core SYSTEM PRIVATE ${dlpack_INCLUDE_DIR})
target_link_libraries(python_core PRIVATE wgops warnings)
# Python fixes the signatures. A source's options come after -Wextra, as Clang needs.
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)

file(MAKE_DIRECTORY ${package}/bin)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/wgops ${package}/bin/wgops SYMBOLIC)
file(GLOB modules CONFIGURE_DEPENDS wgops/*.py wgops/*.pyi wgops/py.typed)
foreach(module ${modules})
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()

set(stubs ${package}/_operators.pyi)
add_custom_command(OUTPUT ${stubs}
  COMMAND ${CMAKE_COMMAND} -E env ${python_environment} PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR}
          ${Python_EXECUTABLE} -BP ${CMAKE_CURRENT_SOURCE_DIR}/write_stubs.py ${stubs}
  DEPENDS python_core wgops write_stubs.py ${modules}
  COMMENT "Writing the operators' stubs"
  VERBATIM)
add_custom_target(python ALL DEPENDS ${stubs})

if(SKBUILD)
  set_relative_rpath(python_core .)
  install(TARGETS python_core DESTINATION .)
  install(FILES ${stubs} DESTINATION .)
endif()
