# The checker with gridstride-nvcc: through CMake, and on that program's own command line.
add_executable(planted_cuda planted_cuda.cu)
gridstride_emulate(planted_cuda UNCHANGED SANITIZERS gridstride)
target_compile_definitions(planted_cuda PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)
target_compile_options(planted_cuda PRIVATE -Wall -Wextra -Werror)

set(program planted_cuda)
include(../Planted.cmake)
planted(inline_ptx "out of bounds" "read at ${at_ptx_load} by" "launched in stream [0-9]+ at ${at_ptx_launch}")
planted(narrow_release "race in global memory at offset 0" "block-scoped atomic write")
planted(load_before_ptx_atomic "race in global memory at offset 0")
planted(missing_grid_sync "race in global memory")
planted(default_streams_of_two_threads "race between streams at offset 0 of the variable counter")
planted(variable_as_argument "host memory in a kernel: write of 4 bytes at offset 0 of the variable on_device")

add_executable(header_kernel header_kernel.cu)
gridstride_emulate(header_kernel UNCHANGED SANITIZERS gridstride)
set(program header_kernel)
planted(kernel_in_header "out of bounds" "write at ${at_header_store} by")

add_executable(planted_thrust planted_thrust.cu)
gridstride_emulate(planted_thrust UNCHANGED SANITIZERS gridstride)
set(program planted_thrust)
planted(race_in_a_vector "race in global memory at offset 0 of 4 bytes on the heap" "at ${at_vector_count} by")
planted(past_a_vector "out of bounds: write of 4 bytes 0 bytes past the end of 248 bytes" "write at ${at_vector_fill} by")
planted(before_a_vector "out of bounds: write of 4 bytes 4 bytes before 4194304 bytes")
foreach(bug far_from_a_vector resized_vector stack_beside_vectors)
  planted(${bug} "host memory in a kernel.*in no live vector" "write at ${at_vector_fill} by")
endforeach()
foreach(bug vector_in_another_stream read_before_a_vector_ends)
  planted(${bug} "race between the host and a stream" "earlier write at ${at_vector_fill} by")
endforeach()

add_executable(planted_children planted_children.cu)
gridstride_emulate(planted_children UNCHANGED SANITIZERS gridstride)
set(program planted_children)
set(in_family "race between a child grid and an earlier grid at offset 0 of 12 bytes")
planted(launch_before_the_barrier ${in_family} "read at ${at_child_read} by.*in a descendant of the grid launched in"
        "earlier write at ${at_parent_write} by")
planted(parent_reads_the_result ${in_family} "write at ${at_child_write} by.*earlier read")
foreach(bug children_of_two_blocks forgotten_children children_in_two_streams)
  planted(${bug} ${in_family} "read at ${at_child_read} by" "earlier write at ${at_child_write} by")
endforeach()
foreach(bug launch_before_the_warp_meets write_after_the_launch launch_by_an_unfenced_ticket tail_of_a_child
            unfenced_flag_for_a_child)
  planted(${bug} ${in_family})
endforeach()

# One use of the policy excuses a whole program, so the bug and its twin are built apart.
foreach(program without_thrust_policy with_thrust_policy)
  add_executable(${program} thrust_policy.cu)
  gridstride_emulate(${program} UNCHANGED SANITIZERS gridstride)
endforeach()
target_compile_definitions(with_thrust_policy PRIVATE WITH_POLICY)
gridstride_must_fail(checker.missing_policy COMMAND $<TARGET_FILE:without_thrust_policy> SAYS "device memory on the host")
add_test(NAME checker.missing_policy.fixed COMMAND with_thrust_policy)

get_target_property(folders gridstride_nvcc_runtime INTERFACE_INCLUDE_DIRECTORIES)
list(TRANSFORM folders PREPEND -isystem=)
set(nvcc $<TARGET_FILE:gridstride_nvcc> -ccbin ${CMAKE_CXX_COMPILER} ${folders}
  --emulator-runtime $<TARGET_FILE:gridstride_nvcc_runtime> --emulator-checker $<TARGET_FILE:gridstride_checker>
  ${CMAKE_CURRENT_SOURCE_DIR}/planted_cuda.cu -o by_command_line)
add_test(NAME checker.command_line.build COMMAND ${nvcc} -arch=sm_80 -fsanitize=gridstride)
gridstride_must_fail(checker.command_line COMMAND ./by_command_line inline_ptx
  SAYS "out of bounds" "read at ${at_ptx_load} by" "launched in the default stream at ${at_ptx_launch}")
set_tests_properties(checker.command_line.build PROPERTIES FIXTURES_SETUP by_command_line)
set_tests_properties(checker.command_line PROPERTIES FIXTURES_REQUIRED by_command_line)
gridstride_must_fail(checker.command_line.two_sanitizers COMMAND ${nvcc} -fsanitize=gridstride,address
  SAYS "cannot be combined with another sanitizer")
