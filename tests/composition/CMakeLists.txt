filch_add_test(composition_test
  SOURCES branch_test.cpp dropped_future_test.cpp graph_edit_test.cpp graph_run_test.cpp
          graph_test.cpp pipeline_test.cpp thread_queue_test.cpp values_test.cpp
  LIBRARIES filch_test_support)

# Other standard libraries ignore these two macros.
add_executable(composition_other_layout other_layout.cpp)
target_link_libraries(composition_other_layout PRIVATE filch::filch)
target_compile_definitions(composition_other_layout PRIVATE _GLIBCXX_DEBUG _GLIBCXX_USE_CXX11_ABI=0)
filch_strict(composition_other_layout)
add_test(NAME Composition.WorksWithAnotherLayoutOfContainers COMMAND composition_other_layout)
set_tests_properties(Composition.WorksWithAnotherLayoutOfContainers PROPERTIES TIMEOUT 180)

# Where allocations and threads can be counted and refused, graphs and pipelines have more tests.
if(TARGET filch_test_faults)
  target_link_libraries(composition_test PRIVATE filch_test_faults)
  target_compile_definitions(composition_test PRIVATE FILCH_TEST_FAULTS)
endif()

# With the precompiled header, GCC 12 falsely warns that `std::string(99, '0') + '1'` overflows.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_source_files_properties(branch_test.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endif()
