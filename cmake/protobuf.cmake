# Gives `target` upb's reader for a .proto file, as the header NAME.upb.h.
function(generate_upb target proto)
  cmake_path(ABSOLUTE_PATH proto)
  cmake_path(GET proto PARENT_PATH folder)
  cmake_path(GET proto STEM name)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
  set(outputs ${name}.upb.h ${name}.upb_minitable.h ${name}.upb_minitable.c)
  list(TRANSFORM outputs PREPEND ${generated}/)
  file(MAKE_DIRECTORY ${generated})

  # Generated code works only with the library of its own release, so look beside that first.
  cmake_path(GET upb_INCLUDE_DIR PARENT_PATH prefix)
  foreach(program protoc protoc-gen-upb protoc-gen-upb_minitable)
    find_program(${program}_PROGRAM ${program} PATHS ${prefix}/bin NO_DEFAULT_PATH)
    find_program(${program}_PROGRAM ${program} REQUIRED)
  endforeach()
  add_custom_command(OUTPUT ${outputs}
    COMMAND ${protoc_PROGRAM} --proto_path=${folder} ${proto}
            --plugin=${protoc-gen-upb_PROGRAM} --upb_out=${generated}
            --plugin=${protoc-gen-upb_minitable_PROGRAM} --upb_minitable_out=${generated}
    DEPENDS ${proto}
    COMMENT "Generating the reader for ${name}.proto"
    VERBATIM)
  target_sources(${target} PRIVATE ${outputs})
  target_include_directories(${target} SYSTEM PRIVATE ${generated})
  target_link_libraries(${target} PUBLIC upb utf8_range)
  set_source_files_properties(${outputs} PROPERTIES COMPILE_OPTIONS -w)
endfunction()
