# A seed repeats its run, with the profile or without it, and another seed gives another run.
function(run result)
  execute_process(COMMAND ${SIMULATOR} tree-search --cores 16 ${ARGN}
    OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  set(${result} "${output}" PARENT_SCOPE)
endfunction()

run(first --seed 1)
run(profiled --seed 1 --hot 1)
run(other --seed 2)
string(FIND "${profiled}" "${first}" position)
if(NOT position EQUAL 0)
  message(FATAL_ERROR "One seed gave two runs:\n${first}\n${profiled}")
elseif(first STREQUAL other)
  message(FATAL_ERROR "Two seeds gave one run:\n${first}")
endif()
