# The emulator's speed says nothing about the library's, so there is a benchmark only for a GPU.
if(NOT GRIDSTRIDE_BACKEND STREQUAL gpu)
  return()
endif()
if(NOT TARGET CUDA::cublas)
  message(STATUS "gridstride: no cuBLAS, so no benchmark")
  return()
endif()

add_executable(gridstride_bench main.cu gemm_cases.cu memory_cases.cu reduce_cases.cu)
gridstride_develop(gridstride_bench)
target_link_libraries(gridstride_bench PRIVATE CUDA::cublas)
