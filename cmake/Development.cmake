# How this project builds its own tests, examples and benchmark. None of it reaches a consumer.

if(POLICY CMP0174) # a keyword may have an empty value
  cmake_policy(SET CMP0174 NEW)
endif()

execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                OUTPUT_VARIABLE capability RESULT_VARIABLE no_gpu ERROR_QUIET)
if(no_gpu EQUAL 0 AND capability MATCHES "^([0-9]+)\\.([0-9])")
  set(default_backend gpu)
  string(REGEX REPLACE "^90$" 90a default_architecture ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
else()
  set(default_backend emulator)
  set(default_architecture 90a)
endif()

set(GRIDSTRIDE_BACKEND ${default_backend} CACHE STRING "Where the tests and examples run: gpu or emulator")
set(GRIDSTRIDE_SANITIZERS "" CACHE STRING "For the emulator, as in address;undefined")
message(STATUS "gridstride: tests and examples are built for the ${GRIDSTRIDE_BACKEND}")

# The compiler's sanitizers get less of the suite: they are slow to build, and MPI itself leaks.
string(COMPARE EQUAL "${GRIDSTRIDE_SANITIZERS}" gridstride is_checked)
if(is_checked OR NOT GRIDSTRIDE_SANITIZERS)
  set(builds_everything ON)
endif()

set(CMAKE_CXX_EXTENSIONS OFF)
set(host_warnings -Wall -Wextra -Wshadow -Wconversion -Wsign-conversion -Werror)

if(GRIDSTRIDE_BACKEND STREQUAL gpu)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES ${default_architecture}-real CACHE STRING "CUDA architectures")
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
elseif(NOT GRIDSTRIDE_BACKEND STREQUAL emulator)
  message(FATAL_ERROR "GRIDSTRIDE_BACKEND is '${GRIDSTRIDE_BACKEND}'; it must be gpu or emulator")
endif()

find_path(GRIDSTRIDE_DLPACK_DIR dlpack/dlpack.h DOC "The folder that holds dlpack/dlpack.h")

find_package(pugixml 1.11 CONFIG QUIET)
find_path(GRIDSTRIDE_CASCADES_DIR haarcascade_frontalface_default.xml
          PATH_SUFFIXES share/opencv4/haarcascades DOC "The folder that holds OpenCV's Haar cascades")

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
find_path(GRIDSTRIDE_NCCL_DIR nccl.h HINTS ${GRIDSTRIDE_CUDA_INCLUDE_DIR} DOC "The folder that holds nccl.h")
find_library(GRIDSTRIDE_NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR})

# Followed by a number of ranks and a program. Open MPI must be told that it may run as root, with
# more ranks than cores, and that these tests stay in shared memory.
set(gridstride_mpirun ${CMAKE_COMMAND} -E env
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_hwloc_base_binding_policy=none
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
  ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG})

# Stands for tests that this machine cannot build.
function(gridstride_skip name reason)
  message(STATUS "gridstride: skipping ${name}: ${reason}")
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "SKIPPED: ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)
endfunction()

# A test that passes only if COMMAND fails, and its output matches every regular expression of SAYS.
function(gridstride_must_fail name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMMAND;SAYS")
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} "-DCOMMAND=${arg_COMMAND}" "-DSAYS=${arg_SAYS}"
                                -P ${PROJECT_SOURCE_DIR}/cmake/MustFail.cmake)
endfunction()

# Writes a file `name` that includes the sources after it, and sets the variable `result` to its path.
function(gridstride_join result name)
  list(TRANSFORM ARGN REPLACE ".+" "#include \"\\0\"\n")
  list(JOIN ARGN "" lines)
  file(CONFIGURE OUTPUT ${name} CONTENT "${lines}")
  set(${result} ${CMAKE_CURRENT_BINARY_DIR}/${name} PARENT_SCOPE)
endfunction()

# The examples and the benchmark.
add_custom_target(gridstride_programs)

# gridstride_develop(<target> [ARCHITECTURE <emulated one>] [OWN_RUNTIME])
#
# Builds <target>'s sources for the chosen back end, with warnings as errors. The emulator's runtime
# calls are compiled once for each architecture, unless OWN_RUNTIME puts them in each file, where a
# user's build has them.
function(gridstride_develop target)
  cmake_parse_arguments(PARSE_ARGV 1 arg OWN_RUNTIME ARCHITECTURE "")
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${host_warnings}>")
  if(GRIDSTRIDE_BACKEND STREQUAL gpu)
    target_link_libraries(${target} PRIVATE gridstride::gridstride)
    # Conversions are left to the emulator's build: nvcc's generated host code trips those warnings.
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings;-Xcompiler=-Wall,-Wextra,-Werror>")
    return()
  endif()

  gridstride_emulate(${target} ARCHITECTURE ${arg_ARCHITECTURE} SANITIZERS ${GRIDSTRIDE_SANITIZERS})
  # g++ would print a note for each kernel that takes a tensor map, because of its alignment.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-psabi>)
  if(arg_OWN_RUNTIME)
    return()
  endif()

  set(runtime gridstride_runtime_calls${arg_ARCHITECTURE})
  if(NOT TARGET ${runtime})
    file(CONFIGURE OUTPUT ${runtime}.cpp CONTENT "#include <gridstride/emulator/cuda.hpp>\n")
    add_library(${runtime} STATIC EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${runtime}.cpp)
    gridstride_develop(${runtime} ARCHITECTURE ${arg_ARCHITECTURE} OWN_RUNTIME)
  endif()
  target_compile_definitions(${target} PRIVATE GRIDSTRIDE_DETAIL_RUNTIME_ELSEWHERE)
  target_link_libraries(${target} PRIVATE ${runtime})
endfunction()

# The same for a small program that includes <gridstride/gridstride.cuh> and adds no flags. In the
# emulator, such programs share the work of parsing it.
function(gridstride_develop_small target)
  gridstride_develop(${target})
  if(GRIDSTRIDE_BACKEND STREQUAL emulator)
    target_precompile_headers(${target} REUSE_FROM gridstride_parsed)
  endif()
endfunction()

if(GRIDSTRIDE_BACKEND STREQUAL emulator)
  file(CONFIGURE OUTPUT parsed.cpp CONTENT "")
  add_library(gridstride_parsed OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/parsed.cpp)
  gridstride_develop(gridstride_parsed)
  target_precompile_headers(gridstride_parsed PRIVATE <gridstride/gridstride.cuh>)
endif()
