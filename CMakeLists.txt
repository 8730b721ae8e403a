cmake_minimum_required(VERSION 3.20)
project(filch VERSION 0.1.0 DESCRIPTION "A work-stealing scheduler for C++20" LANGUAGES CXX)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" filch_is_top_level)
option(FILCH_BUILD_CLI "Build the filch program" ${filch_is_top_level})
option(FILCH_BUILD_TESTS "Build the tests" ${filch_is_top_level})
option(FILCH_BUILD_MODELS "Build the model checks with the tests" OFF)
option(FILCH_UNITY_BUILD "Compile the library as one translation unit, which inlines more" ON)
option(FILCH_WERROR "Treat warnings as errors" OFF)

if(filch_is_top_level AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/warnings.cmake)

add_subdirectory(src)
set_target_properties(filch PROPERTIES UNITY_BUILD ${FILCH_UNITY_BUILD})
include(cmake/install.cmake)

if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/mpi/CMakeLists.txt")
  add_subdirectory(mpi)
endif()

if(FILCH_BUILD_CLI)
  add_subdirectory(cli)
endif()

if(FILCH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  foreach(part examples)
    if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${part}/CMakeLists.txt")
      add_subdirectory(${part})
    endif()
  endforeach()
endif()
