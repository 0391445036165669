# With no arguments, each example makes its own input and checks its result.
foreach(example nearest_neighbor)
  add_executable(${example} ${example}.cu)
  gridstride_develop(${example})
  add_test(NAME example.${example} COMMAND ${example})
endforeach()
