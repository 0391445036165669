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

# What a program of tests links.
add_library(gridstride_test_support INTERFACE)
target_include_directories(gridstride_test_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(gridstride_test_support INTERFACE Catch2::Catch2)
# conda-forge's Catch2 needs the C++ runtime that comes with it, which may be newer than the system's.
if(EXISTS ${Catch2_DIR}/../../../conda-meta AND EXISTS ${Catch2_DIR}/../../libstdc++.so)
  cmake_path(SET runtime NORMALIZE ${Catch2_DIR}/../../libstdc++.so)
  target_link_libraries(gridstride_test_support INTERFACE ${runtime})
endif()

# examples/testing is a project of its own, which would download Catch2 again.
if(catch2_SOURCE_DIR)
  gridstride_skip(example.testing "needs Catch2 to be installed")
elseif(NOT GRIDSTRIDE_SANITIZERS)
  string(COMPARE EQUAL ${GRIDSTRIDE_BACKEND} gpu on_gpu)
  add_test(NAME example.testing COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${PROJECT_SOURCE_DIR}/examples/testing ${CMAKE_CURRENT_BINARY_DIR}/testing
    --build-generator ${CMAKE_GENERATOR} --build-noclean
    --build-options -DON_GPU=${on_gpu} -DCatch2_DIR=${Catch2_DIR} -DCMAKE_CXX_STANDARD_LIBRARIES=${runtime}
    --test-command ${CMAKE_CTEST_COMMAND} --output-on-failure --no-tests=error)
endif()

add_executable(gridstride_tests)
gridstride_develop(gridstride_tests)
target_link_libraries(gridstride_tests PRIVATE gridstride_test_support Catch2::Catch2WithMain)

# Adds the tests that match the patterns to `program`. In the emulator they are compiled as one file,
# which takes half the time, so no two tests in a folder may give their helpers one name.
# They are built for the program's emulated architecture, if it has one.
function(add_tests_to program part)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  if(GRIDSTRIDE_BACKEND STREQUAL emulator)
    gridstride_join(sources ${part}.cu ${sources})
  endif()
  add_library(${part}_tests OBJECT EXCLUDE_FROM_ALL ${sources})
  get_property(architecture TARGET ${program} PROPERTY EMULATED_ARCHITECTURE)
  gridstride_develop(${part}_tests ARCHITECTURE ${architecture})
  target_link_libraries(${part}_tests PRIVATE gridstride_test_support)
  target_link_libraries(${program} PRIVATE ${part}_tests)
endfunction()

# The slowest to compile come first.
add_tests_to(gridstride_tests linalg linalg/*_test.*)
add_tests_to(gridstride_tests algorithm algorithm/*_test.*)
add_tests_to(gridstride_tests whole_library whole_library/*.cu whole_library/*.cpp)
add_tests_to(gridstride_tests device device/*_test.*)
add_tests_to(gridstride_tests host runtime/*_test.* core/*_test.* examples/*_test.*)
add_tests_to(gridstride_tests interop interop/*_test.*)
# g++ 13 gives this warning, wrongly, inside Thrust's scan.
target_compile_options(interop_tests PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wno-maybe-uninitialized>)
if(GRIDSTRIDE_DLPACK_DIR)
  target_include_directories(interop_tests SYSTEM PRIVATE ${GRIDSTRIDE_DLPACK_DIR})
endif()
add_library(mock_nvml MODULE interop/mock_nvml.cpp) # which nvml_test.cpp finds beside the program
add_dependencies(gridstride_tests mock_nvml)
target_link_libraries(gridstride_tests PRIVATE ${CMAKE_DL_LIBS})
add_tests_to(gridstride_tests emulator emulator/*_test.*)
catch_discover_tests(gridstride_tests DISCOVERY_MODE PRE_TEST
  PROPERTIES LABELS suite SKIP_REGULAR_EXPRESSION "SKIPPED:")

# Adds the program gridstride_tests_<architecture>, for the emulator.
function(add_emulated_program architecture)
  set(program gridstride_tests_${architecture})
  add_executable(${program})
  set_target_properties(${program} PROPERTIES EMULATED_ARCHITECTURE ${architecture} LINKER_LANGUAGE CXX)
  target_link_libraries(${program} PRIVATE Catch2::Catch2WithMain)
  catch_discover_tests(${program} DISCOVERY_MODE PRE_TEST TEST_PREFIX "${architecture}: "
    PROPERTIES LABELS suite SKIP_REGULAR_EXPRESSION "SKIPPED:")
endfunction()

if(GRIDSTRIDE_BACKEND STREQUAL emulator)
  # The tests of what differs on Hopper and on Turing. Under the compiler's sanitizers, one GEMM
  # stands for them, since it uses every model.
  add_emulated_program(sm_90a)
  add_tests_to(gridstride_tests_sm_90a gemm_sm_90a emulator/hopper_gemm.cu)
  if(builds_everything)
    add_tests_to(gridstride_tests_sm_90a products_sm_90a
      linalg/gemm_fp8_test.cu linalg/gemm_reduce_test.cu linalg/grouped_gemm_test.cu)
    add_tests_to(gridstride_tests_sm_90a device_sm_90a
      device/*_test.* emulator/architecture_test.cu emulator/hopper_test.cu)
    add_tests_to(gridstride_tests_sm_90a rows_sm_90a algorithm/transform_rows_test.*)
    add_emulated_program(sm_75)
    add_tests_to(gridstride_tests_sm_75 device_sm_75
      device/mma_test.* emulator/architecture_test.cu emulator/turing_gemm.cu)
    if(DEFINED ENV{GRIDSTRIDE_WITHOUT_SUITE}) # CI runs it under the checker first
      set_target_properties(gridstride_tests gridstride_tests_sm_90a gridstride_tests_sm_75 PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()
  endif()

  if(NOT builds_everything)
    # Every kernel once, in a fraction of the time that the compiler's sanitizers take over the suite.
    add_executable(gridstride_kernel_tests)
    target_link_libraries(gridstride_kernel_tests PRIVATE whole_library_tests Catch2::Catch2WithMain)
    set_target_properties(gridstride_kernel_tests PROPERTIES LINKER_LANGUAGE CXX)
    foreach(shard 0 1) # not a process for each test, since ThreadSanitizer's threads are slow to make
      add_test(NAME every_kernel.${shard}
        COMMAND gridstride_kernel_tests ~[faults]~[again] --order decl --shard-count 2 --shard-index ${shard})
    endforeach()
  endif()
  if(is_checked) # which has planted bugs of its own
    add_subdirectory(checker)
    # Preparing a report for each check of alignment makes a file slower to compile. These are
    # the largest, so in them a misaligned access traps, with no report.
    foreach(part linalg algorithm products_sm_90a rows_sm_90a)
      target_compile_options(${part}_tests PRIVATE -fsanitize-undefined-trap-on-error)
    endforeach()
  else()
    add_subdirectory(emulator)
    add_subdirectory(tools)
  endif()
  if(builds_everything)
    add_subdirectory(unchanged)
  endif()
  if(NOT GRIDSTRIDE_SANITIZERS)
    add_subdirectory(checker/unchanged)
  endif()
else()
  # A kernel that launches another needs relocatable device code.
  add_executable(gridstride_child_tests runtime/launch_child_test.cu)
  gridstride_develop(gridstride_child_tests)
  set_target_properties(gridstride_child_tests PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
  target_link_libraries(gridstride_child_tests PRIVATE gridstride_test_support Catch2::Catch2WithMain)
  add_test(NAME runtime.launch_child COMMAND gridstride_child_tests)

  # The tensor-core tests again, for the targets that have no wgmma and so run the mma.sync kernel.
  add_custom_target(gridstride_portable_tests)
  foreach(name_and_architecture "sm_90;90-real" "compute_80;80-virtual")
    list(POP_FRONT name_and_architecture name architecture)
    set(program gridstride_tests_${name})
    add_executable(${program} EXCLUDE_FROM_ALL)
    foreach(part split tf32x3 bf16 half tf32_int8 double invariant small fp8 reduce)
      target_sources(${program} PRIVATE linalg/gemm_${part}_test.cu)
    endforeach()
    target_sources(${program} PRIVATE device/cluster_test.cu device/mma_test.cu)
    gridstride_develop(${program})
    target_link_libraries(${program} PRIVATE gridstride_test_support Catch2::Catch2WithMain)
    set_target_properties(${program} PROPERTIES CUDA_ARCHITECTURES ${architecture})
    add_dependencies(gridstride_portable_tests ${program})
  endforeach()
endif()
if(NOT GRIDSTRIDE_SANITIZERS)
  add_executable(uncooperative runtime/uncooperative.cu)
  gridstride_develop(uncooperative)
  add_test(NAME runtime.uncooperative COMMAND uncooperative)
  set_tests_properties(runtime.uncooperative PROPERTIES TIMEOUT 20)

  add_subdirectory(build)
endif()
if(builds_everything)
  add_subdirectory(examples/programs)
  add_subdirectory(mixed)
  add_subdirectory(interop/mpi)
endif()
