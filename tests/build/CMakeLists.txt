# Tests of how programs that use the library compile and link.

# Each misuse in misuse.cu must stop the compiler with its own message.
function(must_not_compile name message)
  add_library(misuse_${name} OBJECT EXCLUDE_FROM_ALL misuse.cu)
  gridstride_develop(misuse_${name})
  target_compile_definitions(misuse_${name} PRIVATE MISUSE_${name})
  add_test(NAME misuse.${name} COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target misuse_${name})
  set_tests_properties(misuse.${name} PROPERTIES
    PASS_REGULAR_EXPRESSION "static.assert[^\n]*gridstride: [^\n]*${message}" RESOURCE_LOCK build_tree LABELS compiler)
endfunction()

must_not_compile(HOST_CONTAINER "copy it into a device_buffer")
must_not_compile(CONST_OUTPUT "cannot be written")
must_not_compile(WRONG_ARGUMENTS "cannot be called with these arguments")
must_not_compile(LARGE_ELEMENT "at most 1024 bytes")
must_not_compile(GEMM_TILE "multiples of 8")

# One algorithm in three shared libraries, in two link orders. Two are built for the same GPU, and so
# have the same symbols.
foreach(flavor portable native twin)
  add_library(mixed_${flavor} SHARED mixed_library.cu)
  gridstride_develop(mixed_${flavor})
  target_compile_definitions(mixed_${flavor} PRIVATE ENTRY_POINT=${flavor}_sum)
endforeach()
set_target_properties(mixed_portable PROPERTIES CUDA_ARCHITECTURES 75)
foreach(order "portable;native;twin" "native;twin;portable")
  list(GET order 0 first)
  list(TRANSFORM order PREPEND mixed_)
  add_executable(mixed_${first}_first mixed_main.cpp)
  gridstride_develop(mixed_${first}_first)
  target_link_libraries(mixed_${first}_first PRIVATE ${order})
  add_test(NAME build.mixed_${first}_first COMMAND mixed_${first}_first)
endforeach()

if(GRIDSTRIDE_BACKEND STREQUAL emulator)
  # The context switch of processors for which there is no assembly.
  add_executable(ucontext_sum sum.cu)
  gridstride_develop(ucontext_sum)
  target_compile_definitions(ucontext_sum PRIVATE GRIDSTRIDE_EMULATE_UCONTEXT)
  add_test(NAME build.ucontext COMMAND ucontext_sum)
  return()
endif()

# One GEMM, built in each way that programs are. `kernel` is what an H100 must then run.
function(build_target name architectures kernel)
  add_executable(target_${name} half_gemm.cu)
  gridstride_develop(target_${name})
  set_target_properties(target_${name} PROPERTIES CUDA_ARCHITECTURES "${architectures}")
  add_test(NAME build.target_${name} COMMAND target_${name} ${kernel})
  set_tests_properties(build.target_${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

build_target(sm_90a 90a-real wgmma)
build_target(sm_90 90-real mma)
build_target(compute_80 80-virtual mma)
build_target(default OFF cuda_cores)
build_target(separable 90a-real wgmma)
build_target(debug 90a-real wgmma)
set_target_properties(target_separable PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
# With -G, nvcc warns that the debug information of so large a kernel may be inexact.
set_target_properties(target_debug PROPERTIES COMPILE_OPTIONS -G)
