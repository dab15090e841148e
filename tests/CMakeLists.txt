# test_NAME.c is a cmocka program, and test_NAME.py a pytest file. Both run on lavapipe.
set(WGOPS_TEST_PREFIX ${PROJECT_SOURCE_DIR}/.deps/test CACHE PATH "Where the test tools are")
if(NOT EXISTS ${WGOPS_TEST_PREFIX}/bin/pytest)
  install_environment(${CMAKE_CURRENT_SOURCE_DIR}/environment.yml ${WGOPS_TEST_PREFIX})
endif()
set(Python_EXECUTABLE ${WGOPS_TEST_PREFIX}/bin/python PARENT_SCOPE)
find_library(cmocka_LIBRARY cmocka HINTS ${WGOPS_TEST_PREFIX}/lib REQUIRED)
find_path(cmocka_INCLUDE_DIR cmocka.h HINTS ${WGOPS_TEST_PREFIX}/include REQUIRED)
file(GLOB lavapipe ${WGOPS_TEST_PREFIX}/share/vulkan/icd.d/lvp_icd*.json)

# Python is not built with the sanitizers, so their runtime is loaded first, with the C++ library
# whose exceptions it intercepts. Python frees little at exit, so leaks are left to the other tests.
if(WGOPS_SANITIZE)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
    OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(python_environment LD_PRELOAD=${asan}:${WGOPS_TEST_PREFIX}/lib/libstdc++.so.6
    LD_LIBRARY_PATH=${WGOPS_PREFIX}/lib ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc)
  set(python_environment ${python_environment} PARENT_SCOPE)
endif()

# A copy beside the tests keeps the prefix's other libraries off their search path.
file(GLOB cmocka_files ${cmocka_LIBRARY}*)
file(COPY ${cmocka_files} DESTINATION . FOLLOW_SYMLINK_CHAIN)
cmake_path(GET cmocka_LIBRARY FILENAME cmocka_name)
add_library(cmocka SHARED IMPORTED)
set_target_properties(cmocka PROPERTIES
  IMPORTED_LOCATION ${CMAKE_CURRENT_BINARY_DIR}/${cmocka_name}
  INTERFACE_INCLUDE_DIRECTORIES ${cmocka_INCLUDE_DIR})
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# Once unloaded, a driver's static allocations would look like leaks. The hook with which GCC 12's
# leak checker sizes a driver's thread-local block can guess wrong and crash it, and is not needed.
set(test_environment
  VK_DRIVER_FILES=${lavapipe}
  VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING=1
  XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache
  XDG_RUNTIME_DIR=${CMAKE_CURRENT_BINARY_DIR}
  OMP_WAIT_POLICY=passive
  LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp:intercept_tls_get_addr=0
  PYTHONPATH=${PROJECT_BINARY_DIR}/python
  WGOPS=${PROJECT_BINARY_DIR}/wgops)

function(register_test name)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 600)
endfunction()

function(add_test_program source)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${ARGN})
  register_test(${name} ${name})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${sources})
target_include_directories(test_support PUBLIC . ../include ../src)
target_link_libraries(test_support PUBLIC cmocka wgpu)

file(GLOB sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${sources})
  add_test_program(${source} wgops_objects test_support)
endforeach()

target_link_options(test_out_of_memory PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign)

add_executable(judge judge.c)
target_link_libraries(judge PRIVATE wgops warnings)

enable_language(CXX)
add_test_program(test_header.cpp wgops)

file(GLOB sources CONFIGURE_DEPENDS ../examples/*.c)
foreach(source ${sources})
  add_test_program(${source} wgops warnings)
endforeach()
target_link_libraries(beside_a_pass PRIVATE wgpu)
# It opens every backend, and the machine's OpenGL drivers are not under test.
set_property(TEST beside_a_pass APPEND PROPERTY ENVIRONMENT __EGL_VENDOR_LIBRARY_FILENAMES=)
set_tests_properties(beside_a_pass PROPERTIES PASS_REGULAR_EXPRESSION "0.10 0.15 0.20 0.25 0.30")
set_tests_properties(embed PROPERTIES PASS_REGULAR_EXPRESSION ": 4100 4200 3800 3c00")

file(GLOB sources CONFIGURE_DEPENDS test_*.py)
foreach(source ${sources})
  cmake_path(GET source FILENAME name)
  register_test(${name} ${WGOPS_TEST_PREFIX}/bin/pytest ${source})
  file(STRINGS ${source} loads_library REGEX "^import wgops")
  if(loads_library)
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT ${python_environment})
  endif()
endforeach()
