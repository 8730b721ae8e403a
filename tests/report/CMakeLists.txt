find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

add_executable(planted planted.cpp)
target_link_libraries(planted PRIVATE filch::filch)
# So that a trace of it, if saved, names no folder outside the project.
target_compile_options(planted PRIVATE -g1 -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
filch_strict(planted)

set(environment
  FILCH_PROGRAM=$<TARGET_FILE:filch_cli>
  FILCH_PLANTED=$<TARGET_FILE:planted>
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/tools)
foreach(suite analysis_test.Prediction analysis_test.Diagnosis reading_test.Reading
              recorded_test.Saved recorded_test.Live)
  get_filename_component(name ${suite} LAST_EXT)
  add_test(NAME Report${name} COMMAND Python3::Interpreter -B -m unittest ${suite}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(Report${name} PROPERTIES TIMEOUT 180 ENVIRONMENT "${environment}")
endforeach()
