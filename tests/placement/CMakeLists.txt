get_target_property(back_end filch FILCH_BACK_END)
if(NOT back_end STREQUAL "linux")
  return()
endif()

filch_add_test(placement_test
  SOURCES placement_test.cpp pretend_machine.cpp
  LIBRARIES filch_test_support ${CMAKE_DL_LIBS}
  LABEL process)
target_include_directories(placement_test PRIVATE "${PROJECT_SOURCE_DIR}/src")
if(FILCH_HWLOC)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc)
  target_link_libraries(placement_test PRIVATE PkgConfig::hwloc)
  target_compile_definitions(placement_test PRIVATE FILCH_HWLOC)
endif()
