# Included, this defines embed_wgsl(). The build then runs it as a script, to write the C file.

if(CMAKE_SCRIPT_MODE_FILE)
  foreach(source IN LISTS SOURCES)
    file(READ ${source} code)
    string(APPEND library "${code}\n")
  endforeach()
  string(REGEX REPLACE "\n? *//[^\n]*" "" library "\n${library}")
  string(HEX "${library}" bytes)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  file(WRITE ${OUTPUT} "const char wgsl_library_source[] = {${bytes}0};\n")
  return()
endif()

# Gives `target` the string wgsl_library_source: every .wgsl file in `folder`, without comments.
function(embed_wgsl target folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.wgsl)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/wgsl_library_source.c)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DSOURCES=${sources}" -DOUTPUT=${output}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${sources} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Embedding WGSL"
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
