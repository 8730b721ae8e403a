# What the compiler says about wrong calls.
if(NOT MSVC)
  add_test(NAME Refusals.CallsThatWouldGoWrongDoNotCompile
    COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${CMAKE_CXX_COMPILER}"
      "-DINCLUDE=${PROJECT_SOURCE_DIR}/include" "-DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/refused_calls.cpp"
      -P "${CMAKE_CURRENT_SOURCE_DIR}/refused_calls.cmake")
  set_tests_properties(Refusals.CallsThatWouldGoWrongDoNotCompile PROPERTIES TIMEOUT 180)
endif()
