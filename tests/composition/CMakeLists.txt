filch_add_test(composition_test SOURCES branch_test.cpp graph_test.cpp pipeline_test.cpp
  LIBRARIES filch_test_support)

# Where allocations and threads can be counted and refused, graphs and pipelines have more tests.
if(TARGET filch_test_faults)
  target_link_libraries(composition_test PRIVATE filch_test_faults)
  target_compile_definitions(composition_test PRIVATE FILCH_TEST_FAULTS)
endif()

# With the precompiled header, GCC 12 falsely warns that `std::string(99, '0') + '1'` overflows.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_source_files_properties(branch_test.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endif()
