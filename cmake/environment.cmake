# Installs conda-forge packages into a folder, without root.

set(WGOPS_MICROMAMBA_RELEASE
  https://github.com/mamba-org/micromamba-releases/releases/latest/download
  CACHE STRING "Where micromamba is fetched from, if there is no conda program on PATH")

function(fetch_micromamba folder)
  set(Linux-x86_64 linux-64)
  set(Linux-aarch64 linux-aarch64)
  set(Darwin-x86_64 osx-64)
  set(Darwin-arm64 osx-arm64)
  set(platform ${${CMAKE_HOST_SYSTEM_NAME}-${CMAKE_HOST_SYSTEM_PROCESSOR}})
  set(url ${WGOPS_MICROMAMBA_RELEASE}/micromamba-${platform})
  message(STATUS "Fetching ${url}")
  file(DOWNLOAD ${url} ${folder}/micromamba.part TLS_VERIFY ON STATUS status)
  list(POP_FRONT status code)
  if(NOT code EQUAL 0)
    message(FATAL_ERROR "Cannot fetch ${url}: ${status}. Put micromamba, mamba or conda on PATH.")
  endif()
  file(CHMOD ${folder}/micromamba.part PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  file(RENAME ${folder}/micromamba.part ${folder}/micromamba)
endfunction()

function(install_environment file prefix)
  cmake_path(GET prefix PARENT_PATH folder)
  find_program(conda NAMES micromamba mamba conda PATHS ${folder} NO_CACHE)
  if(NOT conda)
    fetch_micromamba(${folder})
    set(conda ${folder}/micromamba)
  endif()
  set(verb create)
  if(EXISTS ${prefix}/conda-meta)
    set(verb update)
  endif()
  message(STATUS "Installing ${file} into ${prefix}")
  execute_process(
    COMMAND ${CMAKE_COMMAND} -E env CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true
      ${conda} env ${verb} --quiet --prefix ${prefix} --file ${file}
    COMMAND_ERROR_IS_FATAL ANY)
endfunction()
