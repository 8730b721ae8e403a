if(NOT TARGET filch_scan)
  include("${PROJECT_SOURCE_DIR}/cli/scan/engine.cmake")
endif()
filch_add_test(scan_test SOURCES exclusions_test.cpp node_test.cpp walk_test.cpp LIBRARIES filch_scan)

# The program against GNU find and du.
if(FILCH_BUILD_CLI AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING)
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  foreach(back_end Tuned Portable)
    add_test(NAME ScanProgram.${back_end}
      COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/program_test.py" -v ${back_end})
    set_tests_properties(ScanProgram.${back_end} PROPERTIES
      TIMEOUT 180 ENVIRONMENT "FILCH_PROGRAM=$<TARGET_FILE:filch_cli>")
  endforeach()
endif()
