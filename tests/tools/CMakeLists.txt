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
  function(filch_add_page_test name module)
    filch_add_program_test(${name} ${module})
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped=")
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT ${ARGN})
  endfunction()

  filch_add_page_test(Tools.ReportPage page_test)
  if(TARGET filch_preload AND FILCH_BACKTRACE)
    filch_add_page_test(Tools.RecordedPage page_recorded_test.Native
      FILCH_PLANTED=$<TARGET_FILE:planted>)
  endif()
  if(TARGET planted_openmp AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    filch_add_page_test(Tools.RecordedOpenMPPage page_recorded_test.OpenMP
      FILCH_PLANTED_OPENMP=$<TARGET_FILE:planted_openmp>)
  endif()
endif()
