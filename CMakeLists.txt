cmake_minimum_required(VERSION 3.20)
project(filch VERSION 0.1.0 DESCRIPTION "A work-stealing scheduler for C++20" LANGUAGES CXX)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" filch_is_top_level)
option(FILCH_BUILD_CLI "Build the filch program" ${filch_is_top_level})
option(FILCH_BUILD_TESTS "Build the tests" ${filch_is_top_level})
option(FILCH_BUILD_MODELS "Build the model checks with the tests" OFF)
option(FILCH_INSTALL "Make the rules that install and package filch" ${filch_is_top_level})
option(FILCH_HWLOC "Learn caches, NUMA nodes and kinds of core from hwloc" OFF)
option(FILCH_UNITY_BUILD "Compile the library as one translation unit, which inlines more" ON)
option(FILCH_WERROR "Treat warnings as errors" OFF)

if(filch_is_top_level AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/fast_builds.cmake)
include(cmake/warnings.cmake)

add_subdirectory(src)
if(FILCH_INSTALL)
  include(cmake/install.cmake)
endif()

add_subdirectory(compat/openmp)
add_subdirectory(mpi)

if(FILCH_BUILD_CLI)
  add_subdirectory(cli)
endif()

if(FILCH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()

if(FILCH_INSTALL AND filch_is_top_level)
  include(cmake/cpack.cmake)
endif()
