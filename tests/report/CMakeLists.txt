find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

set(environment
  FILCH_PROGRAM=$<TARGET_FILE:filch_cli>
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/tools)
foreach(suite analysis_test.Prediction analysis_test.Diagnosis reading_test.Reading)
  get_filename_component(name ${suite} LAST_EXT)
  add_test(NAME Report${name} COMMAND Python3::Interpreter -B -m unittest ${suite}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(Report${name} PROPERTIES TIMEOUT 180 ENVIRONMENT "${environment}")
endforeach()
