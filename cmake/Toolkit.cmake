# Gives the two interface targets what they need of the CUDA Toolkit. `gpu` gets the runtime, so that
# a plain .cpp file can own a buffer; `emulated` gets only headers, and so needs no nvcc.
function(gridstride_use_toolkit gpu emulated)
  find_package(Threads REQUIRED)
  find_package(CUDAToolkit QUIET)

  find_path(GRIDSTRIDE_CUDA_INCLUDE_DIR cuda_runtime.h
    HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_HOME ENV CUDA_PATH
    PATHS /usr/local/cuda
    PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include targets/sbsa-linux/include
    DOC "The folder that holds cuda_runtime.h")
  if(NOT GRIDSTRIDE_CUDA_INCLUDE_DIR)
    message(FATAL_ERROR "gridstride needs the CUDA Toolkit's headers, even for its emulator. "
                        "Set CUDAToolkit_ROOT to the folder that holds include/cuda_runtime.h.")
  endif()

  set(headers ${GRIDSTRIDE_CUDA_INCLUDE_DIR})
  if(EXISTS ${GRIDSTRIDE_CUDA_INCLUDE_DIR}/cccl)
    list(APPEND headers ${GRIDSTRIDE_CUDA_INCLUDE_DIR}/cccl)
  endif()
  target_include_directories(${emulated} SYSTEM INTERFACE ${headers})
  target_link_libraries(${emulated} INTERFACE Threads::Threads)

  if(TARGET CUDA::cudart_static AND TARGET CUDA::cudart)
    set(wants_shared "$<STREQUAL:$<UPPER_CASE:$<TARGET_PROPERTY:CUDA_RUNTIME_LIBRARY>>,SHARED>")
    target_link_libraries(${gpu} INTERFACE "$<IF:${wants_shared},CUDA::cudart,CUDA::cudart_static>")
  endif()
  target_link_libraries(${gpu} INTERFACE Threads::Threads)
endfunction()
