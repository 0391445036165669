# How the folder that includes this turns planted bugs into tests.

# A comment `// @name` in a source sets at_name to the words by which a report names that line.
file(GLOB sources CONFIGURE_DEPENDS *.cu *.cuh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME file)
  file(READ ${source} text)
  string(REGEX MATCHALL "\n|// @[a-z_]+" marks "${text}")
  set(line 1)
  foreach(mark IN LISTS marks)
    if(mark MATCHES "@(.+)")
      set(at_${CMAKE_MATCH_1} "[^:]*/${file}:${line}")
    else()
      math(EXPR line "${line} + 1")
    endif()
  endforeach()
endforeach()

# planted(<bug> <message>...), of the target `program`. The bug runs in the forward schedule, so that
# the threads in its report are known.
function(planted bug)
  set(run $<TARGET_FILE:${program}> ${bug})
  gridstride_must_fail(checker.${bug} COMMAND ${CMAKE_COMMAND} -E env GRIDSTRIDE_SCHEDULE=forward ${run} SAYS ${ARGN})
  foreach(schedule forward 1)
    add_test(NAME checker.${bug}.fixed.${schedule} COMMAND ${CMAKE_COMMAND} -E env GRIDSTRIDE_SCHEDULE=${schedule} ${run} fixed)
  endforeach()
endfunction()
