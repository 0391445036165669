include(FetchContent)
FetchContent_Declare(Catch2
  GIT_REPOSITORY https://github.com/catchorg/Catch2.git
  GIT_TAG 6e79e682b726f524310d55dec8ddac4e9c52fb5f # v3.4.0
  SYSTEM
  FIND_PACKAGE_ARGS 3.4)
FetchContent_MakeAvailable(Catch2)
if(catch2_SOURCE_DIR)
  list(APPEND CMAKE_MODULE_PATH ${catch2_SOURCE_DIR}/extras)
  target_compile_features(Catch2 PUBLIC cxx_std_20)
endif()
include(Catch)

# The slowest to compile come first.
add_executable(gridstride_tests
  linalg/gemm_bf16_test.cu
  linalg/gemm_half_test.cu
  linalg/gemm_tf32_int8_test.cu
  linalg/gemm_split_test.cu
  linalg/gemm_complex_test.cu
  linalg/gemm_double_test.cu
  linalg/gemm_semiring_test.cu
  linalg/gemm_invariant_test.cu
  linalg/gemv_test.cu
  linalg/gemm_large_test.cu
  linalg/gemm_test.cu
  linalg/gemm_options_test.cu
  algorithm/reduce_test.cu
  algorithm/reduce_order_test.cu
  algorithm/transform_test.cu
  algorithm/transpose_test.cu
  algorithm/gpu_only_test.cu
  algorithm/reduce_rows_test.cu
  algorithm/scan_test.cu
  algorithm/scan_rows_test.cu
  algorithm/reduce_segments_test.cu
  algorithm/permute_test.cu
  algorithm/stencil_test.cu
  algorithm/same_bits_test.cu
  device/collectives_test.cu
  device/grid_stride_test.cu
  device/tile_test.cu
  linalg/axpy_test.cu
  runtime/launch_test.cu
  runtime/scratch_test.cu
  runtime/buffer_test.cpp
  core/overlap_test.cpp
  core/view_test.cpp
  examples/matrix_market_test.cpp
  examples/netpbm_test.cpp
  examples/npy_test.cpp)
if(GRIDSTRIDE_BACKEND STREQUAL emulator)
  target_sources(gridstride_tests PRIVATE emulator/emulator_test.cu)
endif()
gridstride_develop(gridstride_tests)
target_include_directories(gridstride_tests PRIVATE . ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(gridstride_tests PRIVATE Catch2::Catch2WithMain)
# conda-forge's Catch2 needs the C++ runtime that comes with it, which may be newer than the system's.
if(EXISTS ${Catch2_DIR}/../../../conda-meta AND EXISTS ${Catch2_DIR}/../../libstdc++.so)
  cmake_path(SET runtime NORMALIZE ${Catch2_DIR}/../../libstdc++.so)
  target_link_libraries(gridstride_tests PRIVATE ${runtime})
endif()
catch_discover_tests(gridstride_tests DISCOVERY_MODE PRE_TEST
  PROPERTIES LABELS suite SKIP_REGULAR_EXPRESSION "SKIPPED:")

add_subdirectory(build)
