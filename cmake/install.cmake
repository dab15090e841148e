# The installed tree, which may be moved anywhere. A wheel holds the same tree inside the package.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Other projects' files get folders of their own, so that they never shadow a system's.
set(bundled_libraries ${CMAKE_INSTALL_LIBDIR}/wgops)
set(bundled_headers ${CMAKE_INSTALL_INCLUDEDIR}/wgops)

function(set_relative_rpath target folder)
  set(origin $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
  set(paths)
  foreach(libraries ${CMAKE_INSTALL_LIBDIR} ${bundled_libraries})
    cmake_path(RELATIVE_PATH libraries BASE_DIRECTORY ${folder})
    list(APPEND paths ${origin}/${libraries})
  endforeach()
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${paths}")
endfunction()

set_relative_rpath(wgops ${CMAKE_INSTALL_LIBDIR})
set_relative_rpath(wgops_command ${CMAKE_INSTALL_BINDIR})
install(TARGETS wgops_command)
install(DIRECTORY bench/ DESTINATION ${CMAKE_INSTALL_DATADIR}/wgops/bench
  FILES_MATCHING PATTERN *.json PATTERN contenders EXCLUDE PATTERN __pycache__ EXCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(CODE "
  include([[${CMAKE_CURRENT_LIST_DIR}/bundle.cmake]])
  bundle([[$<TARGET_FILE:wgops>]] [[${WGOPS_PREFIX}]] ${bundled_libraries} ${CMAKE_INSTALL_DOCDIR})")

if(SKBUILD)
  install(TARGETS wgops LIBRARY NAMELINK_SKIP)
  return()
endif()

# ---- What C programs build against --------------------------------------------------------------

install(TARGETS wgops EXPORT wgops INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES ${wgpu_INCLUDE_DIR}/webgpu.h ${wgpu_INCLUDE_DIR}/wgpu.h DESTINATION ${bundled_headers})

cmake_path(IS_PREFIX WGOPS_PREFIX ${wgpu_LIBRARY} wgpu_is_bundled)
cmake_path(GET wgpu_LIBRARY FILENAME wgpu_name)
set(generated ${PROJECT_BINARY_DIR}/package)
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/wgops)
if(wgpu_is_bundled)
  set(wgpu_folder ${bundled_libraries})
else()
  cmake_path(GET wgpu_LIBRARY PARENT_PATH wgpu_folder)
endif()
configure_package_config_file(cmake/wgops-config.cmake.in ${generated}/wgops-config.cmake
  INSTALL_DESTINATION ${config_folder} PATH_VARS wgpu_folder bundled_headers)
write_basic_package_version_file(${generated}/wgops-config-version.cmake
  COMPATIBILITY SameMinorVersion)
install(EXPORT wgops NAMESPACE wgops:: FILE wgops-targets.cmake DESTINATION ${config_folder})
install(FILES ${generated}/wgops-config.cmake ${generated}/wgops-config-version.cmake
  DESTINATION ${config_folder})

file(RELATIVE_PATH up_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
foreach(name wgops wgops-webgpu)
  configure_file(cmake/${name}.pc.in ${generated}/${name}.pc @ONLY)
  install(FILES ${generated}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
