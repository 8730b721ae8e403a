# What each back end must do. tests/platforms/run builds every test for other platforms.
if(BUILD_SHARED_LIBS AND NOT WIN32)
  return()  # a shared library hides its back end
endif()
get_target_property(back_end filch FILCH_BACK_END)

filch_add_test(back_end_test SOURCES back_end_test.cpp processor_groups_test.cpp)
target_include_directories(back_end_test PRIVATE "${PROJECT_SOURCE_DIR}/src")

if(back_end STREQUAL "linux")
  filch_add_test(linux_test SOURCES linux_test.cpp LABEL process)
  target_include_directories(linux_test PRIVATE "${PROJECT_SOURCE_DIR}/src")
endif()

if(WIN32)
  add_library(test_dll SHARED dll.cpp)
  target_link_libraries(test_dll PRIVATE filch::filch)
  filch_strict(test_dll)
  add_executable(dll_host dll_host.cpp)
  target_link_libraries(dll_host PRIVATE test_dll)
  add_test(NAME Dll.AStaticPoolDoesNotHangExit COMMAND dll_host)
  set_tests_properties(Dll.AStaticPoolDoesNotHangExit PROPERTIES
    PASS_REGULAR_EXPRESSION "counted 1000 at exit" TIMEOUT 60)
endif()
