# With no arguments, each example makes its own input and checks its result.
foreach(example conjugate_gradient fused_linear heat image_edges lu matmul_ladder nbody
                nearest_neighbor shortest_paths softmax)
  add_executable(${example} ${example}.cu)
  gridstride_develop(${example})
  add_dependencies(gridstride_programs ${example})
  add_test(NAME example.${example} COMMAND ${example})
endforeach()
add_test(NAME example.jacobi COMMAND conjugate_gradient --jacobi)

if(GRIDSTRIDE_BACKEND STREQUAL gpu AND TARGET CUDA::cublas)
  target_compile_definitions(matmul_ladder PRIVATE WITH_CUBLAS)
  target_link_libraries(matmul_ladder PRIVATE CUDA::cublas)
endif()
