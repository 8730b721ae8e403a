filch_add_test(tools_test SOURCES tools_test.cpp LIBRARIES filch_cli_core)

filch_add_program_test(Tools.Sweep commands_test.Sweep)
filch_add_program_test(Tools.Watch commands_test.Watch)
filch_add_program_test(Tools.Info commands_test.Info)
filch_add_program_test(Tools.Interface interface_test.Interface)
if(TARGET filch_preload)
  filch_add_program_test(Tools.RunInterface interface_test.RunInterface)
endif()

# The page is the same from every build, and only an optimized one reads a million events quickly.
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  filch_add_program_test(Tools.ReportPage page_test)
  set_tests_properties(Tools.ReportPage PROPERTIES SKIP_REGULAR_EXPRESSION "skipped=")
endif()
