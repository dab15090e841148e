# Runs at install time. It copies the libraries that wgops takes from its conda environment, and
# their licences. Libraries found elsewhere are left to whoever supplied them.
cmake_policy(VERSION 3.21)

# Gives the folder in conda's cache of the package that installed `file`. Unlike the environment, it
# has the licence, and libraries in which no path of this checkout is written.
function(find_conda_package prefix file out_folder)
  file(GLOB records ${prefix}/conda-meta/*.json)
  foreach(record ${records})
    file(READ ${record} text)
    string(FIND "${text}" "\"${file}\"" place)
    if(place GREATER_EQUAL 0)
      string(JSON folder GET "${text}" extracted_package_dir)
      break()
    endif()
  endforeach()
  if(NOT EXISTS ${folder}/${file})
    message(FATAL_ERROR "${file} has left conda's cache. Delete ${prefix} and the build folder, "
                        "and build again.")
  endif()
  set(${out_folder} ${folder} PARENT_SCOPE)
endfunction()

# libgomp's package has only its exception to the GPL. The licence itself is a chapter of its manual.
function(install_gpl prefix destination)
  file(READ ${prefix}/share/info/libgomp.info manual)
  string(ASCII 31 end_of_chapter)
  string(REGEX MATCH "GNU General Public License\n\\*+\n[^${end_of_chapter}]+" licence "${manual}")
  if(NOT licence)
    message(FATAL_ERROR "The manual in ${prefix} has no licence for libgomp.")
  endif()
  file(WRITE $ENV{DESTDIR}${destination}/COPYING3 "${licence}")
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} ${destination}/COPYING3 PARENT_SCOPE)
endfunction()

function(bundle library prefix libraries_to documents_to)
  file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${library} RESOLVED_DEPENDENCIES_VAR paths
    PRE_EXCLUDE_REGEXES "^lib(c|m|dl|rt|pthread|gcc_s)\\." "^ld-")
  # wgpu-native opens the Vulkan loader at run time, and the headers are only here for a licence.
  list(APPEND paths ${prefix}/lib/libvulkan.so.1
    ${prefix}/include/webgpu.h ${prefix}/include/dlpack/dlpack.h)
  file(REAL_PATH ${prefix} prefix)
  foreach(path ${paths})
    cmake_path(GET path FILENAME name)
    file(REAL_PATH ${path} file)
    cmake_path(IS_PREFIX prefix ${file} is_ours)
    if(NOT is_ours OR NOT EXISTS ${file})
      continue()
    endif()
    cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${prefix})
    find_conda_package(${prefix} ${file} package)
    if(file MATCHES "^lib/")
      file(INSTALL DESTINATION ${CMAKE_INSTALL_PREFIX}/${libraries_to} TYPE PROGRAM
        RENAME ${name} FILES ${package}/${file})
    endif()
    cmake_path(GET package FILENAME release)
    file(GLOB_RECURSE licences ${package}/info/licenses/* ${package}/share/licenses/*)
    file(INSTALL ${licences} DESTINATION ${CMAKE_INSTALL_PREFIX}/${documents_to}/${release})
    if(name MATCHES "^libgomp")
      install_gpl(${prefix} ${CMAKE_INSTALL_PREFIX}/${documents_to}/${release})
    endif()
  endforeach()
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} PARENT_SCOPE)
endfunction()
