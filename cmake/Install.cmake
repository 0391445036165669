# The installed package, and its archive. It holds only copies of source files and a version: what
# depends on the machine is found when a consumer configures.

include(CMakePackageConfigHelpers)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/gridstrideConfigVersion.cmake
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)

# gridstrideConfig.cmake relies on this layout.
install(DIRECTORY include/gridstride DESTINATION include)
install(FILES cmake/gridstrideConfig.cmake ${PROJECT_BINARY_DIR}/gridstrideConfigVersion.cmake
              cmake/Checker.cmake cmake/Emulate.cmake cmake/Targets.cmake cmake/Toolkit.cmake cmake/Unchanged.cmake
        DESTINATION share/cmake/gridstride)
# gridstride-nvcc is a script that builds these sources when it is first used.
install(PROGRAMS tools/gridstride-nvcc DESTINATION bin)
install(DIRECTORY tools/ DESTINATION share/gridstride/tools PATTERN gridstride-nvcc EXCLUDE)
install(FILES LICENSE DESTINATION share/doc/gridstride)

# A build has one CPack configuration, which belongs to its top project.
if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME gridstride-${PROJECT_VERSION})
  include(CPack)
endif()
