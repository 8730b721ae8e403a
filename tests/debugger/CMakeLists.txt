# The gdb script, on a program that is built as docs/how-to/debugging.md advises.
if(NOT CMAKE_CROSSCOMPILING)
  find_package(Python3 3.10 COMPONENTS Interpreter)
endif()
# AddressSanitizer may move the variables that the script looks for off the stack.
if(Python3_FOUND AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_executable(stolen_work stolen_work.cpp)
  target_link_libraries(stolen_work PRIVATE filch::filch)
  filch_strict(stolen_work)
  target_compile_options(stolen_work PRIVATE -g -O0)
  add_test(NAME Debugger.FindsWhereStolenWorkCameFrom
    COMMAND Python3::Interpreter -B -m unittest origin_test)
  set(environment FILCH_PROGRAM=$<TARGET_FILE:stolen_work> PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(Debugger.FindsWhereStolenWorkCameFrom PROPERTIES
    TIMEOUT 180 ENVIRONMENT "${environment}" SKIP_REGULAR_EXPRESSION "skipped=")
endif()
