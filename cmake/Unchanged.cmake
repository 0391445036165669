# The targets behind gridstride_emulate(<target> UNCHANGED): gridstride-nvcc, which runs as the
# compiler's launcher, and the runtime that its programs link. They are added on first use.

function(_gridstride_add_nvcc)
  if(TARGET gridstride_nvcc)
    return()
  endif()
  cmake_path(SET tools NORMALIZE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../tools)
  if(NOT EXISTS ${tools}/nvcc) # installed
    cmake_path(SET tools NORMALIZE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../gridstride/tools)
  endif()
  get_target_property(headers gridstride::emulated INTERFACE_INCLUDE_DIRECTORIES)

  file(GLOB driver ${tools}/nvcc/*.cpp)
  file(GLOB runtime ${tools}/runtime/*.cpp ${tools}/ptx/*.cpp)
  find_file(cublas cublas_v2.h PATHS ${headers} NO_DEFAULT_PATH NO_CACHE)
  if(NOT cublas)
    list(REMOVE_ITEM runtime ${tools}/runtime/cublas.cpp)
  endif()
  add_executable(gridstride_nvcc EXCLUDE_FROM_ALL ${driver} ${tools}/ptx/parser.cpp)
  add_library(gridstride_nvcc_runtime STATIC EXCLUDE_FROM_ALL ${runtime})

  foreach(target gridstride_nvcc gridstride_nvcc_runtime)
    set_target_properties(${target} PROPERTIES CXX_STANDARD 20 POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
    target_include_directories(${target} PRIVATE ${tools})
    # In this order, since some of the tool's headers stand in front of the toolkit's.
    target_include_directories(${target} SYSTEM PUBLIC ${tools}/include ${headers})
  endforeach()
  target_compile_options(gridstride_nvcc PRIVATE -O1)
  # The runtime tells the sanitizers what they should see, and must not be watched itself.
  target_compile_options(gridstride_nvcc_runtime PRIVATE -O2 -fno-strict-aliasing -fno-sanitize=all)
  target_compile_definitions(gridstride_nvcc_runtime
    PUBLIC GRIDSTRIDE_EMULATE GRIDSTRIDE_DETAIL_LINKED_RUNTIME
    PRIVATE GRIDSTRIDE_DETAIL_SHARED_SPACING=16384)
  target_link_libraries(gridstride_nvcc_runtime PUBLIC pthread)
endfunction()

function(_gridstride_compile_unchanged target)
  _gridstride_add_nvcc()
  add_dependencies(${target} gridstride_nvcc)
  set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER $<TARGET_FILE:gridstride_nvcc> --launch)
  set_property(TARGET ${target} PROPERTY UNITY_BUILD OFF) # the launcher knows CUDA files by their names
  set_property(TARGET ${target} PROPERTY _GRIDSTRIDE_IS_UNCHANGED ON)
endfunction()
