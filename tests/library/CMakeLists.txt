# Standard C++ only, so these run on every platform.
filch_add_test(library_test
  SOURCES bounded_test.cpp buried_test.cpp coroutine_test.cpp deque_test.cpp fairness_test.cpp
          fold_test.cpp future_test.cpp join_test.cpp loop_test.cpp loop_threads_test.cpp
          pool_test.cpp priority_test.cpp spare_test.cpp stop_test.cpp task_test.cpp team_test.cpp
          wait_test.cpp
  LIBRARIES filch_test_support)

if(NOT MSVC)
  add_test(NAME Refusals.CallsThatWouldGoWrongDoNotCompile
    COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${CMAKE_CXX_COMPILER}"
      "-DINCLUDE=${PROJECT_SOURCE_DIR}/include" "-DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/refused_calls.cpp"
      -P "${CMAKE_CURRENT_SOURCE_DIR}/refused_calls.cmake")
  set_tests_properties(Refusals.CallsThatWouldGoWrongDoNotCompile PROPERTIES TIMEOUT 180)
endif()
