# Ordinary CUDA, built by gridstride-nvcc.
file(GLOB sources CONFIGURE_DEPENDS *_test.cu)
add_executable(unchanged_tests ${sources})
gridstride_emulate(unchanged_tests UNCHANGED SANITIZERS ${GRIDSTRIDE_SANITIZERS})
target_compile_features(unchanged_tests PRIVATE cxx_std_17)
target_compile_options(unchanged_tests PRIVATE -Wall -Wextra -Werror)
target_link_libraries(unchanged_tests PRIVATE gridstride_test_support Catch2::Catch2WithMain)
catch_discover_tests(unchanged_tests DISCOVERY_MODE PRE_TEST TEST_PREFIX "unchanged: "
  PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED:")

foreach(target gridstride_nvcc gridstride_nvcc_runtime)
  target_compile_options(${target} PRIVATE ${host_warnings})
endforeach()

if(GRIDSTRIDE_SANITIZERS) # the rest choose their own flags
  return()
endif()

# What tools/gridstride-nvcc would run, with the parts that this build has already made.
get_target_property(folders gridstride_nvcc_runtime INTERFACE_INCLUDE_DIRECTORIES)
list(TRANSFORM folders PREPEND -isystem=)
foreach(check separate_compilation dependencies shared_header refusals error_lines
              address_sanitizer thread_sanitizer own_headers)
  add_test(NAME nvcc.${check} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/command_line ${check}
    $<TARGET_FILE:gridstride_nvcc> -ccbin ${CMAKE_CXX_COMPILER}
    --emulator-runtime $<TARGET_FILE:gridstride_nvcc_runtime> ${folders})
endforeach()
