get_target_property(sends_to_tracy filch FILCH_SENDS_TO_TRACY)
if(sends_to_tracy AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  if(NOT TARGET Tracy::TracyClient)
    find_package(Tracy CONFIG REQUIRED)
  endif()
  add_executable(tracy_test tracy_test.cpp)
  target_link_libraries(tracy_test PRIVATE filch::filch Tracy::TracyClient)
  filch_strict(tracy_test)
  add_test(NAME Tracy.GetsZonesThreadNamesAndLocks
    COMMAND unshare --map-root-user --net $<TARGET_FILE:tracy_test>)
  set_tests_properties(Tracy.GetsZonesThreadNamesAndLocks PROPERTIES
    TIMEOUT 60 ENVIRONMENT "TRACY_NO_SYS_TRACE=1;TRACY_NO_INVARIANT_CHECK=1")
endif()

add_executable(trace_cost EXCLUDE_FROM_ALL cost.cpp)
target_link_libraries(trace_cost PRIVATE filch::filch)
filch_strict(trace_cost)

# Sanitizers have an operator new of their own.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  add_executable(locked_heap locked_heap.cpp)
  target_link_libraries(locked_heap PRIVATE filch::filch)
  filch_strict(locked_heap)
  add_test(NAME Trace.OperatorNewMayTakeAMutex COMMAND locked_heap)
  set_tests_properties(Trace.OperatorNewMayTakeAMutex PROPERTIES TIMEOUT 60)
endif()

# The program needs this library too, so only a build without the program can lack it.
find_package(nlohmann_json CONFIG QUIET)
if(NOT nlohmann_json_FOUND)
  message(STATUS "Leaving out the tests of recording, which need nlohmann_json")
  return()
endif()

filch_add_test(trace_test
  SOURCES saved_trace.cpp trace_test.cpp
  LIBRARIES filch_test_support nlohmann_json::nlohmann_json)
if(TARGET filch_test_faults)
  target_link_libraries(trace_test PRIVATE filch_test_faults)
  target_compile_definitions(trace_test PRIVATE FILCH_TEST_FAULTS)
endif()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING)
  add_executable(traced_program traced_program.cpp)
  target_link_libraries(traced_program PRIVATE filch::filch ${CMAKE_DL_LIBS})
  filch_strict(traced_program)
  # So that the plug-in's zones go to the program's own copy of filch.
  set_target_properties(traced_program PROPERTIES ENABLE_EXPORTS ON)

  add_library(traced_plugin MODULE traced_plugin.cpp)
  target_include_directories(traced_plugin PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(traced_plugin PRIVATE traced_program)
  target_compile_options(traced_plugin PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
  filch_strict(traced_plugin)

  target_compile_definitions(trace_test PRIVATE
    FILCH_TRACED_PROGRAM="$<TARGET_FILE:traced_program>"
    FILCH_TRACED_PLUGIN="$<TARGET_FILE:traced_plugin>")
  add_dependencies(trace_test traced_plugin)
endif()
