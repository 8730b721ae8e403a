filch_add_test(algorithms_test SOURCES algorithms_test.cpp sort_test.cpp
  LIBRARIES filch_test_support)
if(TARGET filch_test_faults)
  target_link_libraries(algorithms_test PRIVATE filch_test_faults)
  target_compile_definitions(algorithms_test PRIVATE FILCH_TEST_FAULTS)
endif()

filch_add_test(loop_forms_test
  SOURCES adaptors_test.cpp large_value_test.cpp proxy_sort_test.cpp range_test.cpp step_test.cpp
    tile_3d_test.cpp
  LIBRARIES filch_test_support)
