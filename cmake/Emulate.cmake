include(${CMAKE_CURRENT_LIST_DIR}/Checker.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Unchanged.cmake)

if(POLICY CMP0174) # a keyword may have an empty value
  cmake_policy(SET CMP0174 NEW)
endif()

# gridstride_emulate(<target> [UNCHANGED] [ARCHITECTURE <name>] [SANITIZERS <name>...])
#
# Builds the .cu files of <target> with the C++ compiler, to run on the CPU emulator. The sanitizers
# are those of -fsanitize: `address undefined`, or `thread`, or else `gridstride`, which is the
# emulator's own checker. Whatever links <target> gets them too.
# The architecture is sm_75, sm_80 (the default), sm_90 or sm_90a, and passes on in the same way.
# With UNCHANGED the files go through gridstride-nvcc, so they may use the whole CUDA language.
function(gridstride_emulate target)
  cmake_parse_arguments(PARSE_ARGV 1 arg UNCHANGED ARCHITECTURE SANITIZERS)
  if(NOT TARGET ${target} OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: gridstride_emulate(<existing target> [UNCHANGED] [ARCHITECTURE <name>] [SANITIZERS <name>...])")
  endif()
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(NOT "CXX" IN_LIST languages)
    message(FATAL_ERROR "gridstride_emulate needs a C++ compiler: add CXX to the project's LANGUAGES")
  endif()

  if(arg_ARCHITECTURE)
    if(NOT arg_ARCHITECTURE MATCHES "^sm_(75|80|90|90a)$")
      message(FATAL_ERROR "gridstride_emulate: ARCHITECTURE must be sm_75, sm_80, sm_90 or sm_90a")
    elseif(arg_UNCHANGED AND NOT arg_ARCHITECTURE STREQUAL sm_80)
      message(FATAL_ERROR "gridstride_emulate: with UNCHANGED, the only ARCHITECTURE is sm_80")
    endif()
    target_compile_definitions(${target} PUBLIC GRIDSTRIDE_EMULATE_ARCH=${arg_ARCHITECTURE})
  endif()

  set(emulator gridstride::emulated)
  if(arg_UNCHANGED)
    _gridstride_compile_unchanged(${target})
    set(emulator gridstride_nvcc_runtime)
  endif()
  # Not target_link_libraries, which would dictate the signature of the caller's own calls.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${emulator})
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${emulator})
  # Kernels read arrays through vector types.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-strict-aliasing>)
  if(arg_SANITIZERS STREQUAL "gridstride")
    _gridstride_check_accesses(${target})
  elseif("gridstride" IN_LIST arg_SANITIZERS)
    message(FATAL_ERROR "gridstride_emulate: the sanitizer gridstride cannot be combined with another")
  elseif(arg_SANITIZERS)
    list(JOIN arg_SANITIZERS , sanitizers)
    target_compile_options(${target} PUBLIC -fsanitize=${sanitizers} -fno-sanitize-recover=all)
    target_link_options(${target} PUBLIC -fsanitize=${sanitizers})
  endif()
  if(arg_SANITIZERS AND NOT CMAKE_CXX_FLAGS MATCHES "(^| )-g")
    target_compile_options(${target} PUBLIC -g) # for the lines in reports
  endif()

  if("undefined" IN_LIST arg_SANITIZERS)
    # Thrust binds references to null. Reading through one still crashes.
    target_compile_options(${target} PUBLIC -fno-sanitize=null)
  endif()
  if("address" IN_LIST arg_SANITIZERS OR "gridstride" IN_LIST arg_SANITIZERS)
    # Red zones follow every __shared__ array whose size is not a multiple of this.
    set(spacing 16384)
    target_compile_definitions(${target} PUBLIC GRIDSTRIDE_DETAIL_SHARED_SPACING=${spacing})
    target_link_options(${target} PUBLIC LINKER:-z,max-page-size=${spacing})
  endif()

  # Last of all, so that any directory may still add sources.
  cmake_language(EVAL CODE
    "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]] CALL _gridstride_wrap_sources [[${target}]])")
endfunction()

# Replaces each .cu file by a .cpp file that includes it. A file's LANGUAGE property would not do,
# since it also applies to the directory's other targets, which may build the same file with nvcc.
function(_gridstride_wrap_sources target)
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  set(wrapped)
  foreach(source IN LISTS sources)
    if(source MATCHES "\\.cu$")
      _gridstride_wrap(${target} ${source} source)
    endif()
    list(APPEND wrapped "${source}")
  endforeach()
  set_property(TARGET ${target} PROPERTY SOURCES "${wrapped}")
endfunction()

# Writes the .cpp file that stands for `source`, and sets the variable `result` to its path.
function(_gridstride_wrap target source result)
  get_target_property(source_dir ${target} SOURCE_DIR)
  get_target_property(binary_dir ${target} BINARY_DIR)
  if(EXISTS ${source_dir}/${source})
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${source_dir} NORMALIZE)
  else() # generated, or absolute already
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${binary_dir} NORMALIZE)
  endif()
  cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${source_dir} OUTPUT_VARIABLE name)
  string(REPLACE "../" "__/" name ${name})
  set(wrapper ${binary_dir}/${target}.emulated/${name}.cpp)

  # nvcc, too, declares CUDA's names before the first line.
  set(prelude "#include <gridstride/emulator/cuda.hpp>\n")
  get_property(is_unchanged TARGET ${target} PROPERTY _GRIDSTRIDE_IS_UNCHANGED)
  if(is_unchanged) # gridstride-nvcc has a prelude of its own
    set(prelude "")
  endif()
  file(CONFIGURE OUTPUT ${wrapper} @ONLY CONTENT "@prelude@#include \"@source@\"\n")

  set(of_wrapper SOURCE ${wrapper} TARGET_DIRECTORY ${target})
  foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS HEADER_FILE_ONLY INCLUDE_DIRECTORIES OBJECT_DEPENDS)
    get_property(value SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY ${property})
    if(value)
      set_property(${of_wrapper} PROPERTY ${property} "${value}")
    endif()
  endforeach()
  set_property(${of_wrapper} APPEND PROPERTY OBJECT_DEPENDS ${source}) # so that it is generated first
  set_property(${of_wrapper} APPEND PROPERTY COMPILE_OPTIONS -Wno-unknown-pragmas) # for #pragma unroll
  set(${result} ${wrapper} PARENT_SCOPE)
endfunction()
