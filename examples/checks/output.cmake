# Runs PROGRAM on several sizes of pool, and compares what it prints with NAME.expected.
file(READ "${CMAKE_CURRENT_LIST_DIR}/${NAME}.expected" expected)
foreach(threads 1 2 4 16)
  set(ENV{FILCH_THREADS} ${threads})
  execute_process(COMMAND "${PROGRAM}" OUTPUT_VARIABLE printed COMMAND_ERROR_IS_FATAL ANY)
  if(NOT printed STREQUAL expected)
    message(FATAL_ERROR "On ${threads} threads it printed:\n${printed}\nin place of:\n${expected}")
  endif()
endforeach()
