# Fails if SCENARIO has more `heavy_fences` or `misses` than the variables of those names allow.
execute_process(COMMAND ${SIMULATOR} ${SCENARIO} --cores 64
  OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
foreach(event heavy_fences misses)
  string(REGEX MATCH "\n${event} ([0-9]+)" line "${output}")
  if(NOT line OR CMAKE_MATCH_1 GREATER "${${event}}")
    message(FATAL_ERROR "${event} should be at most ${${event}}:\n${output}")
  endif()
endforeach()
