# Included, this defines embed_text(). The build then runs it as a script, to write the C file.

if(CMAKE_SCRIPT_MODE_FILE)
  foreach(source IN LISTS SOURCES)
    file(READ ${source} code)
    if(source MATCHES "\\.wgsl$")
      string(REGEX REPLACE "\n? *//[^\n]*" "" code "\n${code}")
    endif()
    string(APPEND text "${code}")
  endforeach()
  string(HEX "${text}" bytes)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  file(WRITE ${OUTPUT} "const char ${NAME}[] = {${bytes}0};\n")
  return()
endif()

# Gives `target` the string `name`: every file that matches `pattern`. WGSL loses its comments.
function(embed_text target name pattern)
  file(GLOB sources CONFIGURE_DEPENDS ${pattern})
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DSOURCES=${sources}" -DNAME=${name} -DOUTPUT=${output}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${sources} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Embedding ${pattern}"
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
